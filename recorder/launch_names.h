/* The names of kernels that CUPTI's records get wrong.
 *
 * CUPTI keeps a kernel's name by its handle, and the driver gives an unloaded kernel's handle to a
 * later one, as happens while XLA tunes. The launch's callback has the right name. It is noted only
 * in a job that has unloaded a module.
 */
#pragma once

#include "recorder/cupti.h"

void launch_names_note_unload(void);

/* In the first callback of a kernel's launch. */
void launch_names_note(uint32_t launch, const char *name);

/* Never NULL. It lasts at least as long as the record. */
const char *launch_names_of(const CUpti_ActivityKernel10 *kernel);
