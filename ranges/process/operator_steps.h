/* Decides in which steps the framework's operators are listened to.
 *
 * Problem: listening costs a microsecond or two for each launch, but most steps only repeat an
 * earlier one.
 *
 * Invariant: a step is marked as a repeat only if its calls, their sizes, its kernels and their
 * grids are those of two steps that were heard whole and had the same operators. The mark comes at
 * the step's end, when that is known. Where only the calls outside its passes differ, as when it
 * logs, the passes alone are marked. Those outside have no products whose sizes would vouch for
 * them.
 *
 * Example: steps 1 and 2 are alike, so listening stops. Step 9 has a shorter batch, so it gets no
 * mark and listening starts again. In decoding no two steps are alike, and listening never stops.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "format/vocabulary.h"

/* All zeros is a new thread. */
struct operator_steps_thread {
    uint64_t id, chain, chain_in_passes;
    uint32_t step;
    bool is_in_pass; /* its latest call */
};

/* As a step's range starts, and before it ends. Under the step gate. */
void operator_steps_begin(void);
void operator_steps_end(void);

/* For every step and module, recorded or not, so that a window knows which kinds of step to wait
 * for. The first is under the step gate. */
void operator_steps_count(void);
void operator_steps_note_module(uint64_t hash);

/* For what is in no step, and for steps that are another loop's. */
void operator_steps_wake(void);

bool operator_steps_want_listening(void);
void operator_steps_note_listening(bool is_listening);

/* Each takes a hash: of every call, and then of the operator that made it, where that was heard. */
void operator_steps_note_call(struct operator_steps_thread *thread, uint64_t call, enum pass pass);
void operator_steps_note_operator(const struct operator_steps_thread *thread, uint64_t hash);
