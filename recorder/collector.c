#include "recorder/collector.h"

#include <semaphore.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/in_job.h"
#include "recorder/devices.h"
#include "recorder/gpu.h"
#include "recorder/library_code.h"
#include "recorder/sampler.h"
#include "recorder/window_work.h"
#include "recorder/windows.h"
#include "recorder/writer.h"

static const int64_t tick_ns = SECOND / 2;

/* While a window that has closed waits for its GPU work. */
static const int64_t quick_tick_ns = 10 * MILLISECOND;

/* How long a process waits for the GPU, and in all. Who sends a signal expects a quick end. */
static const int64_t gpu_patience_ns = 2 * SECOND, longest_exit_ns = 6 * SECOND;
static const int64_t signalled_gpu_patience_ns = SECOND / 2, longest_signalled_end_ns = 2 * SECOND;

static sem_t is_woken;
static _Atomic pid_t owner;
static atomic_bool is_ending, has_finished, wants_flush, wants_to_leave;
static _Atomic int ending_signal;
static void (*_Atomic end_ranges)(void), (*_Atomic end_ranges_at_exit)(void);

bool collector_catch_up(int64_t patience_ns)
{
    uint32_t closed = windows_last(WINDOW_CLOSED);

    if (!gpu_drain(patience_ns))
        return false;
    sampler_catch_up();
    windows_advance(WINDOW_COMPLETE, closed);
    return true;
}

bool collector_yield(void)
{
    collector_await_attach(gpu_patience_ns);
    if (!gpu_is_attached())
        return false;
    collector_catch_up(writer_has_opened() ? gpu_patience_ns : 0);
    sampler_finish();
    return gpu_leave(gpu_patience_ns / 2);
}

static void finish_recording(void)
{
    static char text[100];
    int signal = ending_signal;

    if (end_ranges)
        end_ranges();
    int64_t patience_ns = signal ? signalled_gpu_patience_ns : gpu_patience_ns;
    bool has_all_work = collector_catch_up(writer_is_closed ? 0 : patience_ns);
    sampler_finish();
    gpu_leave(0);
    if (signal)
        snprintf(text, sizeof text, "the process was ended by signal %d (%s)", signal,
                 strsignal(signal));
    writer_close(!signal        ? ENDING_EXIT
                 : has_all_work ? ENDING_SIGNAL
                                : ENDING_STOPPED,
                 text, false);
    writer_await_end(longest_exit_ns);
}

static void leave_at_exit(void);

static void await_exit(void)
{
    atexit(leave_at_exit);
}

static void *keep_collecting(void *unused)
{
    (void)unused;
    for (bool awaits_window = false;; awaits_window = window_work_check()) {
        struct timespec end = clock_deadline(awaits_window ? quick_tick_ns : tick_ns);
        bool is_tick = sem_timedwait(&is_woken, &end) != 0;
        devices_describe();
        if (is_ending || (is_tick && in_job_are_threads_all_ours()))
            break;
        gpu_attach_if_asked(collector_note_context, await_exit);
        if (wants_to_leave) {
            collector_yield();
            wants_to_leave = false;
        }
        if (wants_flush) {
            collector_catch_up(gpu_patience_ns);
            writer_flush();
            wants_flush = false;
        }
        gpu_collect();
        library_code_start_reading();
    }
    finish_recording();
    has_finished = true;
    return in_job_end_thread();
}

static void wake_and_await(bool (*is_done)(void), int64_t patience_ns)
{
    sem_post(&is_woken);
    for (int64_t start = clock_now(); !is_done() && clock_now() - start < patience_ns;)
        clock_sleep(MILLISECOND / 4);
}

void collector_follow_windows(void)
{
    if (getpid() == owner && windows_last(WINDOW_CLOSED) > windows_last(WINDOW_COMPLETE))
        sem_post(&is_woken);
}

static bool is_finished(void)
{
    return has_finished;
}

static bool is_flushed(void)
{
    return !wants_flush || has_finished;
}

static bool is_attempt_over(void)
{
    return !gpu_is_attaching() || has_finished;
}

/* The job is not to run on while we attach: it could exit, and destroy CUPTI under us. */
void collector_await_attach(int64_t patience_ns)
{
    if (!gpu_is_attaching() || getpid() != owner)
        return;
    wake_and_await(is_attempt_over, patience_ns);
    if (gpu_is_attaching() && !gpu_put_off_attaching())
        wake_and_await(is_attempt_over, gpu_patience_ns);
}

static bool has_left(void)
{
    return !wants_to_leave || has_finished;
}

void collector_run_first_at_exit(void (*function)(void))
{
    end_ranges_at_exit = function;
}

/* A CUPTI that came late has its own exit handlers before finish_at_exit. */
static void leave_at_exit(void)
{
    UNNOTICED;
    gpu_give_up();
    if (getpid() != owner || !(gpu_is_attached() || gpu_is_attaching()))
        return;
    if (end_ranges_at_exit) /* or the last step would hold the wait for the GPU */
        end_ranges_at_exit();
    wants_to_leave = true;
    wake_and_await(has_left, longest_exit_ns);
}

void collector_end_process(const struct process_end *end)
{
    if (getpid() != owner)
        return;
    if (end->cause == END_BY_EXEC) {
        wants_flush = true;
        wake_and_await(is_flushed, longest_exit_ns);
        return;
    }
    if (end->cause == END_BY_CRASH) {
        writer_close(ENDING_STOPPED, "the process crashed", false);
        writer_await_end(longest_signalled_end_ns);
        return;
    }
    if (!is_ending) {
        ending_signal = end->signal;
        end_ranges = end->end_ranges;
        is_ending = true;
    }
    wake_and_await(is_finished, end->signal ? longest_signalled_end_ns : longest_exit_ns);
}

static void finish_at_exit(void)
{
    UNNOTICED;
    collector_end_process(&(struct process_end){.cause = END_BY_EXIT});
}

/* The driver's own exit handler can come before finish_at_exit, and it answers no query after that.
 */
static void await_devices(void)
{
    UNNOTICED;
    if (getpid() == owner && !has_finished && !devices_are_described())
        wake_and_await(devices_are_described, tick_ns);
}

void collector_note_context(void)
{
    static atomic_bool is_noted;

    UNNOTICED;
    if (!atomic_exchange(&is_noted, true))
        atexit(await_devices);
}

void collector_start(void)
{
    if (writer_is_closed && !gpu_is_attached())
        return;
    sem_init(&is_woken, false, 0);
    if (!in_job_start_thread("nvtxauto", keep_collecting, NULL)) {
        writer_close(ENDING_STOPPED, "no thread can be started to collect it", true);
        return;
    }
    owner = getpid();
    atexit(finish_at_exit);
}
