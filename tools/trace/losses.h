/* Finds the GPU work that a trace lacks, from the launches that the join passes, and marks the
 * steps and processes that it belonged to. */
#pragma once

#include "tools/trace/trace.h"

struct losses *losses_begin(struct trace *trace);

/* Each process's launches come in their order, to one of these two. */
void losses_see_work(struct losses *losses, const struct launched *launched);
void losses_see_no_work(struct losses *losses, const struct launch *launch);

/* For a kernel with no launch row, in its place among those. `next` is the row after it, or NULL.
 */
void losses_see_unlaunched(struct losses *losses, const struct work *work,
                           const struct launch *next);

/* Adds the notes, and frees it. */
void losses_finish(struct losses *losses);
