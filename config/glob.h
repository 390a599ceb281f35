/* The syntax of globs in rules: fnmatch's, which takes time in step with glob times text. */
#pragma once

#include <stdbool.h>

/* As in the C locale, whatever the job has set. */
bool glob_matches(const char *glob, const char *text);
bool glob_matches_any_case(const char *glob, const char *text);

/* The first that is neither escaped nor in brackets, or NULL. */
const char *glob_next_star(const char *glob);
