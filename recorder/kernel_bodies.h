/* Finds the machine code that a kernel's record stands for.
 *
 * Problem: CUPTI hands over each module's code as it is loaded, but a kernel's record names no
 * module, and one name can have several bodies: Triton's specialisations, or a module that is
 * unloaded and replaced. The record comes later, perhaps after the module has gone.
 *
 * Invariant: a kernel gets only what holds for every body that it could have been. The record's
 * count of registers tells most bodies apart, also in a graph. For those that it does not, each
 * launch's module is noted.
 *
 * Example: `matmul` has a body with HMMA and one without, both of 64 registers. Its launches get
 * the right one, and its nodes in a graph are not known.
 */
#pragma once

#include "format/kernel_code.h"
#include "recorder/cupti.h"

/* Keeps what the cubin's kernels hold, and none of its bytes. `cubin` is from known_cubins.h.
 * They count as loaded after the calling thread's latest launch, or before all if it has had none.
 */
void kernel_bodies_add(const void *bytes, size_t size, uint32_t cubin);

/* Whether there is a body that only kernel_bodies_note_launch can tell from another. */
bool kernel_bodies_have_rivals(void);

/* For a name with a body that cannot be read. False if there are too many. */
bool kernel_bodies_note_unread(const char *name, size_t length);

/* Whether the name is known, and has no body of either of those kinds. */
bool kernel_bodies_go_by_name(const char *name);

/* When CUPTI attaches to a job that is running. What has been kept stays. */
void kernel_bodies_note_late_start(void);

/* In this order, on the thread that makes a call which may launch a kernel. */
void kernel_bodies_begin_launch(uint32_t correlation);
void kernel_bodies_note_launch(uint32_t cubin); /* 0 for one that is not known */
void kernel_bodies_end_launch(uint32_t correlation);

struct kernel_code kernel_bodies_code_of(const CUpti_ActivityKernel10 *kernel, const char *name);
