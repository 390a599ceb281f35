/* Reads the machine code that libraries have loaded while CUPTI was away, once a graph needs it.
 *
 * Problem: a replay of a graph names no module, so CUPTI never hands that code over. It lies in
 * compressed fatbins, and to unpack those that PyTorch loads takes tenths of a second.
 *
 * Invariant: a job that makes no graph pays for one pointer to each fatbin. A pointer is followed
 * only while it lies in a loaded library, since any other memory may have been freed.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The driver has just loaded it. */
void library_code_note(const void *fatbin);

/* As CUPTI attaches. The functions below then need no answer from the driver. */
void library_code_find_gpus(void);

/* Reads for about that long. True if more is left. */
bool library_code_read_for(int64_t duration_ns);

/* Returns when all that has been noted is known. It costs little when there is nothing new. */
void library_code_read_all(void);
