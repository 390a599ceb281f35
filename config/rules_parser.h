/* Shared by the parts of the rules reader, and by nothing else. */
#pragma once

#include "config/rules.h"

enum section { SECTION_NONE, SECTION_JOB, SECTION_RULE, SECTION_IGNORED };

struct rules_parser {
    struct rules *rules;
    const char *path;
    rules_problem_handler *handler;
    void *context;
    size_t problems;
    int line;

    enum section section;
    size_t problems_before_section;
    size_t rule_capacity;
    /* The line on which each key was set: a rule's fields, then its actions; the job's keys. */
    int rule_key_lines[FIELD_COUNT + 4];
    int job_key_lines[2];
};

/* rules.c */
__attribute__((format(printf, 2, 3))) void parser_problem(struct rules_parser *parser,
                                                          const char *format, ...);
/* "unknown WHAT 'word'", with the nearest of `known`. */
void parser_unknown_word(struct rules_parser *parser, const char *what, const char *word,
                         struct word_list known);
/* The same, with all of `known`. */
void parser_unknown_value(struct rules_parser *parser, const char *what, const char *word,
                          struct word_list known);
/* Passes an allocation's result through, and reports a NULL. */
void *parser_allocated(struct rules_parser *parser, void *memory);

/* rules_syntax.c: cuts the text into sections, keys and values. Overwrites `text`. */
void parser_read_text(struct rules_parser *parser, char *text);
/* Drops the white space around `text`, in place. */
char *parser_trim(char *text);

/* rules_keys.c: what sections and keys mean. */
void parser_begin_section(struct rules_parser *parser, const char *name);
void parser_end_section(struct rules_parser *parser);
void parser_set_key(struct rules_parser *parser, const char *key, char *value);

/* rules_values.c: each reports what is wrong with its value. Results are the caller's. */
struct condition parser_condition(struct rules_parser *parser, enum field field, char *value);
char *parser_name(struct rules_parser *parser, const char *value);
char *parser_name_template(struct rules_parser *parser, const char *value);
uint32_t parser_color(struct rules_parser *parser, const char *value);
bool parser_yes_or_no(struct rules_parser *parser, const char *value);

/* rules_keys.c: reports a word that needs steps, layer pairing or modules, and returns true. */
bool parser_refuse_reserved(struct rules_parser *parser, const char *word);
