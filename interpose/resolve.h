/* Finds the vendors' real functions, wherever and however their libraries were loaded.
 *
 * Answers are remembered by the addresses of the strings, so pass only strings that last.
 */
#pragma once

#include <stdbool.h>

/* What `caller`'s reference to name@version would have reached without us, or NULL. */
void *resolve_linked(const char *name, const char *version, const void *caller);

/* `name` in the library that holds `function`, or NULL. A descriptor means nothing to another copy
 * or major of its library. */
void *resolve_beside(const char *name, const void *function);

/* Call after anything that may unload a library. */
void resolve_forget(void);

bool resolve_is_ours(const void *address);
