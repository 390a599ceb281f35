#include "recorder/schedule.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/log.h"
#include "config/settings.h"
#include "control/state.h"
#include "recorder/collector.h"
#include "recorder/devices.h"
#include "recorder/gpu.h"
#include "recorder/gpu_calls.h"
#include "recorder/gpu_idle.h"
#include "recorder/gpu_modules.h"
#include "recorder/gpu_work.h"
#include "recorder/job_profiler.h"
#include "recorder/library_code.h"
#include "recorder/notes.h"
#include "recorder/sampler.h"
#include "recorder/stream.h"
#include "recorder/windows.h"

/* Attaching takes under 50 ms, unless a library's constructor has the loader's lock. */
static const int64_t early_patience_ns = 150 * MILLISECOND, patience_ns = 2 * SECOND;

/* The GPU works on while the job is held, but may be waiting for it. That is borne only once. */
static const int64_t longest_idle_wait_ns = 10 * SECOND;

/* More than this is worth keeping, even with no steps. */
enum { MOST_SET_UP_WORK = 10000 };

static atomic_bool has_started;
static _Atomic uint64_t steps;

static bool await_idle_gpu(bool is_due)
{
    static atomic_bool was_in_vain;
    int64_t start = clock_now();

    if (gpu_await_idle(is_due && !was_in_vain ? longest_idle_wait_ns : early_patience_ns))
        return true;
    was_in_vain |= clock_now() - start >= longest_idle_wait_ns;
    return false;
}

static void attach_within(int64_t longest_ns)
{
    if (!has_started)
        return;
    gpu_modules_expect_late_start();
    if (await_idle_gpu(longest_ns == patience_ns) && gpu_ask_to_attach())
        collector_await_attach(longest_ns);
}

static void start_sampling(void)
{
    if (gpu_is_attached() && settings_want_counters())
        sampler_start();
}

/* Steps without their GPU work would read as if they had none, so one file never has both kinds. */
static void do_without_cupti(struct attach_trouble trouble)
{
    struct record_head head = {.type = RECORD_VOID_GPU};
    char text[700];

    snprintf(text, sizeof text, "only ranges are recorded, with no GPU time: %s", trouble.text);
    if (windows_are_many() && trouble.may_pass) {
        notes_tell_for_window(text);
        return;
    }
    gpu_give_up();
    if (!windows_are_many())
        stream_add_shared(STREAM_STATUS, &head, sizeof head, NULL);
    notes_tell("%s", text);
}

static void begin_recording(void)
{
    static atomic_bool has_told_path;
    struct attach_trouble trouble = gpu_trouble();

    if (trouble.text && !windows_are_many() && steps > 0) /* they are numbered anew */
        writer_close(ENDING_STOPPED, trouble.text, true);
    else if (trouble.text)
        do_without_cupti(trouble);
    else if (gpu_is_attached() && !atomic_exchange(&has_told_path, true))
        log_line(LOG_INFO, "GPU work is recorded with %s", cupti.path);
    start_sampling();
}

void schedule_note_driver(enum window_mode mode)
{
    if (mode == MODE_FROM_START && !has_started)
        gpu_attach_early(collector_note_context);
}

void schedule_start(enum window_mode mode)
{
    devices_find_driver();
    gpu_idle_find_driver();
    library_code_find_gpus();
    if (mode == MODE_FROM_START && gpu_ask_to_attach())
        gpu_attach_if_asked(collector_note_context, NULL);
    if (mode == MODE_FROM_START && !writer_is_closed)
        begin_recording();
    collector_start();
    has_started = true;
}

void schedule_prepare(void)
{
    gpu_prepare();
    attach_within(early_patience_ns);
    gpu_resume();
    start_sampling();
}

void schedule_follow_state(void)
{
    bool begins = has_started && state_is_recording() && !writer_is_closed;

    if (begins)
        attach_within(patience_ns);
    else if (!state_is_recording())
        windows_close();
    gpu_follow_state();
    if (begins)
        begin_recording();
    collector_follow_windows();
}

/* Only CUPTI's callbacks tie a graph's nodes to the calls that made them. */
void schedule_note_graph(void)
{
    if (!state_is_recording())
        attach_within(patience_ns);
    library_code_start_reading();
}

void schedule_begin_capture(void)
{
    gpu_begin_capture();
    collector_await_attach(patience_ns);
}

void schedule_end_capture(void)
{
    gpu_calls_note_capture(false);
    if (gpu_calls_have_capture())
        return;
    if (gpu_waits_to_attach())
        attach_within(patience_ns);
    gpu_resume();
}

void schedule_yield(void)
{
    static const char ends[] =
        JOB_PROFILER " records from here on, since CUPTI serves one at a time";

    job_profiler_note_entry();
    if (!collector_yield() || !has_started || !state_is_recording())
        return;
    if (windows_are_many()) {
        windows_stop(ends);
        collector_follow_windows();
    } else if (steps > 1 || gpu_work_count() > MOST_SET_UP_WORK) {
        writer_close(ENDING_STOPPED, ends, true);
    } else {
        do_without_cupti((struct attach_trouble){JOB_PROFILER_HAS_CUPTI, true});
    }
}

void schedule_note_step(void)
{
    if (gpu_waits_to_attach()) {
        attach_within(early_patience_ns);
        start_sampling();
    }
    if (steps++ == 0) /* so that a job which is killed within a tick has its GPU's name */
        gpu_collect();
    sampler_await();
}
