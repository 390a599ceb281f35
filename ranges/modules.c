/* Keeps a module's range open from its entry to its return. */
#include "base/memo.h"
#include "ranges/lifetime.h"
#include "ranges/moves.h"
#include "ranges/process/standby.h"

static bool follows_modules(const struct ranges_thread *thread)
{
    return thread->visits.has_call && !thread->naming.marks.depth;
}

/* Opens the ranges of the module that the thread has come to, as a call in it would. */
static void open_module(struct ranges_thread *thread, const struct job *job,
                        const struct origin *origin)
{
    struct attribution attribution;
    bool is_new_visit = origin->visits[0] != thread->visits.model;

    if (!follows_modules(thread) || !moves_may_hold_modules(thread) ||
        !module_opening_recall(origin, &attribution)) {
        if (is_new_visit && module_model(origin->module)->has_weights)
            standby_end(); /* its first call may begin a step */
        return;
    }
    if (is_new_visit) {
        thread->visits.model = origin->visits[0];
        attribution.step_change = detect_module(&thread->naming.detect, job, origin);
    }
    if (standby_is_on() && !attribution.step_change.evidence)
        return;
    moves_enter(thread, job, &attribution, origin, 0);
    moves_close_to(thread, moves_may_hold_modules(thread) ? thread->path.in_modules : 0);
}

void ranges_enter_module(struct ranges_thread *thread, const struct job *job,
                         const struct origin *origin)
{
    AT_WORK(thread);
    open_module(thread, job, origin);
    operator_steps_note_module(memo_mix(origin->is_learning, (uintptr_t)origin->module));
}

void ranges_begin_backward(struct ranges_thread *thread, const struct job *job)
{
    AT_WORK(thread);
    detect_backward(&thread->naming.detect, job);
}

void ranges_leave_module(struct ranges_thread *thread, const struct job *job, uint32_t visit,
                         const struct origin *caller)
{
    struct open_ranges *ranges = &thread->open_ranges;

    AT_WORK(thread);
    if (!follows_modules(thread))
        return;

    size_t outside = open_ranges_outside(ranges, visit);
    size_t around_caller =
        caller->module ? open_ranges_outside(ranges, origin_visit(caller)) : ranges->open;
    bool is_caller_open = around_caller < ranges->open;

    /* Between the two may lie a container's block or a rule's, which is held only as predicted. */
    if (is_caller_open)
        thread->path.in_modules = around_caller + 1;
    else if (outside < ranges->open || !caller->module)
        thread->path.in_modules = 0;

    size_t held = moves_levels_to_hold(thread);
    moves_close_to(thread, held < outside ? held : outside);
    /* The module was another model's, or a rule has merged the caller into a layer. */
    if (caller->module && !is_caller_open && steps_are_shown())
        open_module(thread, job, caller);
}
