#include "ranges/process/operator_steps.h"

#include <sys/param.h>

#include "base/memo.h"
#include "control/state.h"
#include "format/operator_range.h"
#include "ranges/emit/nvtx.h"

/* A signature is a sum over the step's calls, so that threads may add in any order. Its low bits
 * count them. */
enum { COUNT_BITS = 24, MAX_HEARD = 64, MOST_PATIENCE = 1024 };

/* Kinds of step that take turns are foreseen up to this many steps apart. */
enum { LONGEST_ROUND = 16, OUTLINES = 2 * LONGEST_ROUND };

struct heard_step {
    uint64_t signature, operators, in_passes, operators_in_passes;
    uint32_t step;
    enum { HEARD_ONCE, HEARD_ALIKE, HEARD_UNLIKE } agreement;
};

/* Guarded by the step gate. */
static struct history {
    unsigned recording;
    struct heard_step heard[MAX_HEARD];
    size_t count;
    uint32_t streak, patience; /* steps in a row that were as expected; how many it takes */
    bool is_heard_whole;
} history;

/* A step's outline is a sum over the modules that were entered in it. Guarded by the step gate. */
static uint64_t outlines[OUTLINES];
static size_t outline_count;

static _Atomic uint64_t outline;
static _Atomic uint64_t in_passes, outside_passes; /* the two parts of the signature */
static _Atomic uint64_t operators, operators_in_passes, most_calls;
static _Atomic uint32_t step;
static atomic_bool is_quiet, is_listened_to;

static uint64_t calls_in(uint64_t sum)
{
    return sum % (UINT64_C(1) << COUNT_BITS);
}

void operator_steps_wake(void)
{
    is_quiet = false;
}

void operator_steps_begin(void)
{
    if (history.recording != state_recording_number) {
        history = (struct history){.recording = state_recording_number, .patience = 1};
        most_calls = 0;
        operator_steps_wake();
    }
    history.is_heard_whole = is_listened_to && !is_quiet;
    in_passes = outside_passes = operators = operators_in_passes = 0;
    step++;
}

static void mark(const char *name, const struct heard_step *heard)
{
    nvtx_mark(&(struct nvtx_range){.domain = nvtx_operator_domain(),
                                   .name = name,
                                   .category = OPERATOR_STEP_CATEGORY,
                                   .has_payload = true,
                                   .payload = heard->signature & INT64_MAX});
}

static struct heard_step *heard_with(uint64_t sum)
{
    for (size_t i = 0; i < history.count && i < MAX_HEARD; i++)
        if (history.heard[i].signature == sum)
            return &history.heard[i];
    return NULL;
}

void operator_steps_note_module(uint64_t hash)
{
    uint64_t sum = atomic_load_explicit(&outline, memory_order_relaxed);

    atomic_store_explicit(&outline, sum + hash,
                          memory_order_relaxed); /* a race only listens more */
}

void operator_steps_count(void)
{
    outlines[outline_count++ % OUTLINES] = atomic_exchange(&outline, 0);
}

/* The most steps that a recent outline took to come again. */
static uint32_t foreseen_round(void)
{
    uint32_t longest = 0;

    for (size_t back = 1; back <= LONGEST_ROUND && back <= outline_count; back++) {
        size_t at = outline_count - back;
        uint32_t gap = 1;
        while (gap <= MIN(at, LONGEST_ROUND) &&
               outlines[(at - gap) % OUTLINES] != outlines[at % OUTLINES])
            gap++;
        if (gap <= MIN(at, LONGEST_ROUND))
            longest = MAX(longest, gap);
    }
    return longest;
}

/* Where kinds of step take turns, a whole round of them must have been as expected. */
static void end_heard_step(struct heard_step *earlier, uint64_t sum)
{
    if (!earlier) {
        history.heard[history.count++ % MAX_HEARD] =
            (struct heard_step){sum, operators, in_passes, operators_in_passes, step, HEARD_ONCE};
        history.streak = 0;
        return;
    }
    uint32_t round = step - earlier->step;
    earlier->step = step;
    if (earlier->operators != operators)
        earlier->agreement = HEARD_UNLIKE;
    if (earlier->agreement == HEARD_ONCE) {
        earlier->agreement = HEARD_ALIKE;
        most_calls = calls_in(sum) > most_calls ? calls_in(sum) : most_calls;
        mark(OPERATOR_HEARD_MARK, earlier);
    }
    history.streak = earlier->agreement == HEARD_ALIKE ? history.streak + 1 : 0;
    is_quiet = history.streak >= history.patience && history.streak >= round &&
               history.streak >= foreseen_round();
}

/* Only if every step with these passes was heard to have the same operators in them. */
static void mark_repeated_passes(void)
{
    const struct heard_step *first = NULL, *alike = NULL;

    for (size_t i = 0; in_passes && i < history.count && i < MAX_HEARD; i++) {
        const struct heard_step *heard = &history.heard[i];
        if (heard->in_passes != in_passes)
            continue;
        first = first ?: heard;
        if (heard->agreement == HEARD_UNLIKE ||
            heard->operators_in_passes != first->operators_in_passes)
            return;
        alike = heard->agreement == HEARD_ALIKE ? heard : alike;
    }
    if (alike)
        mark(OPERATOR_PASSES_REPEATED_MARK, alike);
}

void operator_steps_end(void)
{
    uint64_t sum = in_passes + outside_passes;
    struct heard_step *earlier = heard_with(sum);

    if (history.is_heard_whole) {
        end_heard_step(earlier, sum);
    } else if (earlier && earlier->agreement == HEARD_ALIKE) {
        earlier->step = step;
        mark(OPERATOR_REPEATED_MARK, earlier);
    } else if (most_calls) { /* operators are lost, so the next stop is slower to come */
        mark_repeated_passes();
        history.patience *= history.patience < MOST_PATIENCE ? 2 : 1;
        history.streak = 0;
        operator_steps_wake();
    }
}

bool operator_steps_want_listening(void)
{
    return !is_quiet;
}

void operator_steps_note_listening(bool is_listening)
{
    is_listened_to = is_listening;
}

void operator_steps_note_call(struct operator_steps_thread *thread, uint64_t call, enum pass pass)
{
    static _Atomic uint64_t threads;

    if (thread->step != step || !thread->id) {
        thread->id = thread->id ?: ++threads;
        thread->chain = thread->chain_in_passes = memo_mix(0, thread->id);
        thread->step = step;
    }
    thread->chain = memo_mix(thread->chain, call + pass);
    thread->is_in_pass = pass;
    if (pass)
        thread->chain_in_passes = memo_mix(thread->chain_in_passes, call + pass);
    *(pass ? &in_passes : &outside_passes) +=
        (pass ? thread->chain_in_passes : thread->chain) << COUNT_BITS | 1;
    if (calls_in(in_passes + outside_passes) > most_calls && is_quiet)
        operator_steps_wake();
}

void operator_steps_note_operator(const struct operator_steps_thread *thread, uint64_t hash)
{
    operators += memo_mix(thread->chain, hash);
    if (thread->is_in_pass)
        operators_in_passes += memo_mix(thread->chain_in_passes, hash);
}
