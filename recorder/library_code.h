/* Reads the machine code that libraries load where CUPTI may miss it.
 *
 * Problem: a CUPTI that comes late never hands over the code of a graph's kernels. For other
 * kernels it unpacks whole modules inside their launches, which holds the job for tenths of a
 * second at each window.
 *
 * Invariant: the job's thread only notes a fatbin's address. A thread of ours reads it from its
 * library's file, since memory may have been freed, and since the loader's lock must not be held
 * when the job forks.
 */
#pragma once

#include <stdbool.h>

/* The driver has just loaded that fatbin, or some other code that cannot be read. */
void library_code_note(const void *fatbin);
void library_code_note_unreadable(void);

/* On a thread of the job's, after devices_find_driver. Nothing is read before this. */
void library_code_find_gpus(void);

/* Each of these costs little when there is nothing new. */
void library_code_start_reading(void);
bool library_code_is_all_known(void);

/* False while some is still to be read. All callers together wait 150 ms for one reading. */
bool library_code_await(void);
