/* A rules file as plain data. The library and the command read it with this one reader. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "config/vocabulary.h"

enum {
    RULES_MAX_FILE_BYTES = 8 << 20,
    RULES_MAX_NAME_BYTES = 255,
    RULES_MAX_PROBLEMS = 100,
};

struct number_span {
    int64_t first, last;
};

/* Holds when any one of its alternatives does. */
struct condition {
    enum field field;
    size_t count;
    char **globs;              /* for a text field */
    struct number_span *spans; /* for a number field */
};

struct rule {
    int line;
    struct condition *conditions;
    size_t condition_count;
    char *layer, *domain; /* name templates, or NULL */
    uint32_t color;       /* ARGB, or 0 */
    bool disabled;
};

/* All zeros is an empty file. */
struct rules {
    char *job_name;
    bool no_kernel_ranges;
    struct rule *list;
    size_t count;
};

/* Is given each problem as one line, "FILE:LINE: cause", with no newline. */
typedef void rules_problem_handler(void *context, const char *message);

/* Both return the number of problems. With any, `rules` is left empty. */
size_t rules_load(struct rules *rules, const char *path, rules_problem_handler *handler,
                  void *context);
size_t rules_parse(struct rules *rules, const char *path, const char *bytes, size_t size,
                   rules_problem_handler *handler, void *context);

void rules_free(struct rules *rules);
