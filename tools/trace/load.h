/* Makes a trace ready to walk, from the arguments that report, export and diff share. */
#pragma once

#include <getopt.h>

#include "tools/trace/steps.h"

struct trace_options {
    char **paths;
    size_t path_count;
    struct step_choice steps;
    const char *layers_from, *output, *format; /* or NULL */
};

#define TRACE_OPTIONS                                                                              \
    {"steps", required_argument, NULL, 's'}, {"layers-from", required_argument, NULL, 'l'},        \
        {"output", required_argument, NULL, 'o'}, {"format", required_argument, NULL, 'f'},        \
    {                                                                                              \
        "help", no_argument, NULL, 'h'                                                             \
    }

/* As getopt_long, but it takes TRACE_OPTIONS and the paths itself, and refuses bad usage. */
int trace_options_next(struct trace_options *options, int argc, char **argv,
                       const struct option *known, const char *help);

/* The index of an option's value among `words`. Ends the command if it is none of them. */
int option_word(const char *option, const char *value, struct word_list words);

/* From --format, or else the extension of -o, or else the first. */
int format_chosen(const struct trace_options *options, struct word_list formats);

/* Ends the command on trouble. `keeps_all` is for a timeline: others' ranges, partial steps,
 * and processes that ran no kernel. */
struct trace *trace_load(const struct trace_options *options, bool keeps_all);

void trace_warn_of_notes(const struct trace *trace);
