#include "ranges/process/steps.h"

#include <stdatomic.h>

#include "base/log.h"
#include "control/state.h"
#include "ranges/emit/nvtx.h"
#include "ranges/process/host_ranges.h"
#include "ranges/process/operator_steps.h"
#include "ranges/process/standby.h"
#include "ranges/process/window.h"
#include "ranges/rules/match.h"

struct step_range {
    bool is_open;
    uint64_t id;
    int64_t number;
};

/* Guarded by the gate. */
static struct steps {
    enum step_evidence evidence;
    int64_t begun;
    bool is_paused, is_marked;
    bool is_overdue; /* the step's range goes on until another thread has left its module */
    unsigned steps_by_beginner;
    int64_t told_epoch;
    struct step_range run, epoch, step;
} steps = {.told_epoch = NO_EPOCH};

/* Read at each call. */
static atomic_bool is_settled, has_several_beginners, has_had_several_beginners, is_finished;
static _Atomic uint64_t beginner; /* the id of the thread that began the last step, or 0 */
static _Atomic uint32_t serial;
static _Atomic int64_t current_step, last_capture_step;
static atomic_int captures;
static atomic_bool has_had_capture, has_ended_unmarked;

/* After this many steps in a row from one thread, the others are taken to have stopped. */
enum { STEPS_TO_BE_ALONE = 8 };

/* In which a job runs the calls that it may capture: after its start, and after each capture. */
enum { STEPS_OF_WARM_UP = 8 };

/* A loop that goes on this long past the window is taken to be no evaluation before training. */
enum { STEPS_TO_BE_THE_MAIN_LOOP = 10000 };

static void start_range(struct step_range *open, enum level level, const char *name, int64_t number)
{
    static const uint32_t colors[] = {0xff607d8b, 0xff90a4ae};
    struct nvtx_range range = {
        .domain = nvtx_domain(FORMAT_STEPS_DOMAIN),
        .name = name,
        .category = format_category(level, PASS_UNKNOWN),
        .color = colors[number % 2],
        .has_payload = level != LEVEL_RUN,
        .payload = (uint64_t)number,
    };

    *open = (struct step_range){true, nvtx_start(&range), number};
}

static void end_range(struct step_range *open)
{
    if (open->is_open)
        nvtx_end(nvtx_domain(FORMAT_STEPS_DOMAIN), open->id);
    open->is_open = false;
}

static void end_step(void)
{
    if (steps.step.is_open)
        operator_steps_end();
    end_range(&steps.step);
}

static void end_run(void)
{
    end_step();
    end_range(&steps.epoch);
    end_range(&steps.run);
    operator_steps_wake();
}

static void start_numbered(struct step_range *open, enum level level, const char *template,
                           const struct job *job, int64_t number)
{
    static char name[FORMAT_MAX_NAME];
    static struct call call;
    struct text text = text_in(name, sizeof name);

    call_set_number(&call, FIELD_RANK, job->rank);
    match_expand(&text, template, &(struct template_values){.call = &call, .step = number});
    start_range(open, level, name, number);
}

static int64_t epoch_of(const struct job *job, int64_t step)
{
    return job->rules.steps_per_epoch ? step / job->rules.steps_per_epoch : steps.told_epoch;
}

static void start_due_ranges(const struct job *job)
{
    const struct rules *rules = &job->rules;
    int64_t step = current_step;
    bool is_in_step = steps.begun && !steps.is_paused;

    if (!steps_are_shown() || is_finished)
        return;
    if (!steps.is_marked)
        job_mark_process();
    steps.is_marked = true;
    if (!window_holds(step))
        return;
    host_ranges_start();
    if (!steps.run.is_open && (is_in_step || rules->job_name))
        start_range(&steps.run, LEVEL_RUN, rules->job_name ? rules->job_name : "run", 0);
    if (is_in_step && !steps.epoch.is_open && !steps.step.is_open && epoch_of(job, step) >= 0)
        start_numbered(&steps.epoch, LEVEL_EPOCH, "epoch {step}", job, epoch_of(job, step));
    if (is_in_step && !steps.step.is_open) {
        start_numbered(&steps.step, LEVEL_STEP, rules->step_name ? rules->step_name : "step {step}",
                       job, step);
        operator_steps_begin();
    }
}

static void settle(const struct job *job, const struct step_gate_thread *thread)
{
    bool is_step_due = steps.begun && !steps.is_paused && window_holds(current_step);

    if (steps.is_overdue && step_gate_is_clear(thread)) {
        end_step();
        steps.is_overdue = false;
    }
    is_settled =
        !steps.is_overdue && (!is_step_due || steps.step.is_open || step_gate_is_clear(thread));
    if (is_settled)
        start_due_ranges(job);
}

static void note_beginner(struct step_gate_thread *thread)
{
    static uint64_t last_id;

    if (!thread->id)
        thread->id = ++last_id;
    if (beginner && beginner != thread->id) {
        steps.steps_by_beginner = 0;
        has_several_beginners = has_had_several_beginners = true;
    } else if (++steps.steps_by_beginner == STEPS_TO_BE_ALONE) {
        has_several_beginners = false;
    }
    beginner = thread->id;
}

static void begin_step(const struct job *job, struct step_gate_thread *thread,
                       struct step_change change)
{
    int64_t before = steps.begun;

    steps.begun = change.count + (change.evidence > steps.evidence || change.corrects ? 0 : before);
    steps.evidence = change.evidence;
    steps.is_paused = false;
    if (steps.begun == before && before == 1) /* the same first step, on better evidence */
        return;

    int64_t step = steps.begun - 1;
    bool was_alone = !has_had_several_beginners;
    note_beginner(thread);

    /* The first thread to begin steps could not know of a second, and may be inside a module. */
    bool may_be_in_module = steps.is_overdue || (was_alone && has_had_several_beginners);
    steps.is_overdue = !step_gate_is_clear(thread) && may_be_in_module && steps.step.is_open &&
                       steps.begun > before && window_holds(step) &&
                       (!steps.epoch.is_open || steps.epoch.number == epoch_of(job, step));
    if (!steps.is_overdue)
        end_step();
    operator_steps_count();
    if (steps.epoch.number != epoch_of(job, step))
        end_range(&steps.epoch);
    if (steps.begun <= before || !window_holds(step))
        end_run();
    if (steps.begun <= before)
        window_numbers_start_again();
    serial++;
    current_step = step;
    window_step_begins(step);
}

/* Once the numbers cannot start again, the calls need no longer be followed. */
static void switch_off_if_past_window(const struct job *job, const struct step_gate_thread *thread,
                                      struct step_change change)
{
    bool is_final = change.evidence == EVIDENCE_GIVEN || change.follows_update;

    if (!window_is_past(current_step - (is_final ? 0 : STEPS_TO_BE_THE_MAIN_LOOP)) || captures ||
        change.evidence == EVIDENCE_REPETITION || job->is_being_learned ||
        !step_gate_is_alone(thread))
        return;
    if (!is_final && change.evidence == EVIDENCE_INFERENCE)
        log_line(LOG_WARN,
                 "the window is %d steps past, so calls are no longer followed; to record "
                 "training that comes later, put 'inference_steps = no' under [job] in the rules",
                 STEPS_TO_BE_THE_MAIN_LOOP);
    has_ended_unmarked = change.evidence < EVIDENCE_GIVEN;
    state_switch_off();
}

/* The log and `learn` want every call. */
static void consider_standby(const struct job *job, const struct step_gate_thread *thread,
                             struct step_change change)
{
    if (!change.is_told || state_now() != STATE_WAITING || captures || job->is_being_learned ||
        log_wants(LOG_INFO) || window_steps_to_next(current_step) <= WINDOW_NOTICE_STEPS)
        standby_end();
    else if (!standby_is_on() && step_gate_is_alone(thread))
        standby_note_steady_step();
}

void steps_note_late_mark(void)
{
    if (has_ended_unmarked)
        LOG_ONCE(LOG_WARN, "the job marks its steps only after the window, which held steps that "
                           "were found from the calls; call nvtxauto_step from the first step on");
}

void steps_change(const struct job *job, struct step_gate_thread *thread, struct step_change change)
{
    if (!step_gate_shut())
        return;
    if (change.evidence >= steps.evidence && !is_finished && !state_is_off() &&
        (change.evidence > EVIDENCE_INFERENCE || !job->rules.no_inference_steps)) {
        if (change.count) {
            begin_step(job, thread, change);
            window_drain();
            if (state_now() == STATE_WAITING)
                switch_off_if_past_window(job, thread, change);
            consider_standby(job, thread, change);
        } else if (change.pauses && !has_several_beginners) {
            end_step();
            operator_steps_wake();
            steps.is_paused = true;
            serial++;
        }
        settle(job, thread);
    } else if (!is_finished) {
        window_drain(); /* an evaluation may be all that follows the window */
    }
    step_gate_open();
}

void steps_tell_epoch(const struct job *job, int64_t epoch)
{
    if (!step_gate_shut())
        return;
    steps.told_epoch = epoch;
    if (!steps.step.is_open && !job->rules.steps_per_epoch)
        end_range(&steps.epoch);
    step_gate_open();
}

void steps_part_runs(const struct job *job)
{
    steps_tell_epoch(job, NO_EPOCH);
    if (!step_gate_shut())
        return;
    if (!steps.step.is_open && !steps.epoch.is_open && !job->rules.job_name)
        end_range(&steps.run);
    step_gate_open();
}

bool steps_are_due(void)
{
    return !is_settled;
}

void steps_catch_up(const struct job *job, struct step_gate_thread *thread)
{
    if (!step_gate_shut())
        return;
    if (!is_settled)
        settle(job, thread);
    step_gate_open();
}

uint32_t steps_serial(void)
{
    return serial;
}

bool steps_are_shown(void)
{
    return captures > 0 || state_is_recording();
}

bool steps_are_shown_next(void)
{
    return !steps_are_shown() && window_holds(current_step + 1);
}

bool steps_want_rehearsal(void)
{
    bool may_warm_up = current_step < last_capture_step + STEPS_OF_WARM_UP;

    return steps_are_shown_next() ||
           (may_warm_up && !steps_are_shown() && !standby_is_on() && !window_is_past(current_step));
}

bool steps_allow_holding(const struct step_gate_thread *thread, bool serves_gradients)
{
    uint64_t last = beginner;

    /* Once ranges have stopped for good, no later call would close one. */
    return is_settled && !has_several_beginners && !is_finished && !state_is_off() &&
           (!last || last == thread->id || serves_gradients);
}

bool steps_have_one_thread(void)
{
    return !has_had_several_beginners;
}

bool steps_have_begun(void)
{
    return serial > 0;
}

bool steps_have_capture(void)
{
    return captures > 0;
}

bool steps_have_had_capture(void)
{
    return has_had_capture;
}

void steps_note_capture(bool begins)
{
    bool is_shut = step_gate_shut();

    captures += begins ? 1 : -(captures > 0);
    has_had_capture = true;
    last_capture_step = current_step;
    standby_end();
    if (!is_shut)
        return;
    if (begins && !is_finished) {
        window_capture_begins();
        is_settled = is_settled && steps.is_marked;
    }
    step_gate_open();
}

void steps_finish(void)
{
    if (!step_gate_shut())
        return;
    if (!atomic_exchange(&is_finished, true)) {
        host_ranges_stop();
        end_run();
        window_finish(steps.begun);
    }
    step_gate_open();
}

void steps_forget(void)
{
    steps = (struct steps){.is_marked = steps.is_marked, .told_epoch = NO_EPOCH};
    current_step = last_capture_step = 0;
    captures = 0;
    has_several_beginners = has_had_several_beginners = has_ended_unmarked = is_finished = false;
    beginner = 0;
    is_settled = true;
    standby_end();
    host_ranges_stop();
    window_start_child();
}
