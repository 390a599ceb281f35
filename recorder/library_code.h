/* Reads the machine code that libraries have loaded while CUPTI was away, once a graph needs it.
 *
 * Problem: a replay of a graph names no module, so CUPTI never hands that code over. It lies in
 * compressed fatbins, and to unpack those that PyTorch loads takes tenths of a second.
 *
 * Invariant: a job that makes no graph pays for one address of each fatbin. A thread of its own
 * reads them from their libraries' files, since memory may have been freed, and since the loader's
 * lock must not be held when the job forks.
 */
#pragma once

#include <stdbool.h>

/* The driver has just loaded it. */
void library_code_note(const void *fatbin);

/* As CUPTI attaches. The functions below then need no answer from the driver. */
void library_code_find_gpus(void);

/* Each of these costs little when there is nothing new. */
void library_code_start_reading(void);

/* False while some is still unread. All callers together wait 150 ms for one reading. */
bool library_code_await(void);
