/* The trace commands free little, since they end soon. A fuzzer runs them again and again, so this
 * frees for them. It does nothing in a build with no AddressSanitizer. */
#pragma once

#include <stdbool.h>

/* Whether the calling thread's allocations are noted. Returns whether they were. */
bool sweep_note(bool is_on);

/* Stops noting, and frees those that are left. */
void sweep(void);
