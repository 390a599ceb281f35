#include "tools/trace/losses.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tools/trace/dropped_nodes.h"
#include "tools/trace/replay_tail.h"
#include "tools/trace/steps.h"

struct process_losses {
    int open_captures;
    uint64_t lost_launches;
    bool has_lost_since_kernel;
    /* A replay may have lost some nodes, a copy of no bytes has no row, and another thread's rows
     * may have ended sooner. So if a lost launch follows, these are doubted: the latest replay,
     * copies with no row since the latest kernel, and with several threads that kernel too. */
    int64_t doubtful_from;
    int64_t unlaunched_from; /* the earliest at which a kernel with no row can have been launched */
    uint32_t first_thread;
    bool has_several_threads;
    struct replay_tail replays;
    struct dropped_nodes dropped;
};

struct losses {
    struct trace *trace;
    struct process_losses *processes;
};

struct losses *losses_begin(struct trace *trace)
{
    struct losses *losses = NEW(struct losses);

    losses->trace = trace;
    losses->processes = allocated(calloc(trace->processes.count + 1, sizeof *losses->processes));
    for (size_t i = 0; i < trace->processes.count; i++)
        losses->processes[i] = (struct process_losses){
            .doubtful_from = NOT_CUT, .unlaunched_from = NOT_CUT, .first_thread = NO_THREAD};
    return losses;
}

static struct process *process_of(const struct losses *losses, const struct launch *launch)
{
    return losses->trace->threads.items[launch->thread].process;
}

static struct process_losses *see_row(struct losses *losses, const struct launch *launch)
{
    struct process_losses *own = &losses->processes[process_of(losses, launch)->index];

    own->unlaunched_from = launch->start;
    if (own->first_thread == NO_THREAD)
        own->first_thread = launch->thread;
    own->has_several_threads |= launch->thread != own->first_thread;
    return own;
}

void losses_see_work(struct losses *losses, const struct launched *launched)
{
    const struct trace *trace = losses->trace;
    const struct process *process = process_of(losses, &launched->launch);
    struct process_losses *own = see_row(losses, &launched->launch);
    bool is_kernel = activity_computes(&trace->activities.items[launched->work.activity]);
    bool is_replayed = trace->apis.items[launched->launch.api].effect == API_REPLAYS;

    if (is_replayed && process->dropped_work)
        dropped_nodes_see_replayed(&own->dropped, launched);
    if (is_replayed)
        replay_tail_see_replayed(&own->replays, launched);
    else
        replay_tail_see_other_work(&own->replays, &launched->work, is_kernel);
    if (!is_kernel && !is_replayed) /* a copy can overtake the kernels before it */
        return;
    own->has_lost_since_kernel = false;
    bool may_lack_rows = own->has_several_threads && !process->has_all_launch_rows;
    own->doubtful_from =
        launched->work.graph_node || may_lack_rows ? launched->launch.start : NOT_CUT;
}

/* Correlation ids grow with time in all of a process's threads, so it was launched between the rows
 * on either side. One that precedes all rows is from before the recording. */
void losses_see_unlaunched(struct losses *losses, const struct work *work,
                           const struct launch *next)
{
    struct process *process = losses->trace->streams.items[work->stream].process;
    struct process_losses *own = &losses->processes[process->index];
    int64_t latest = work->start;

    if (next && process_of(losses, next) == process)
        latest = MIN(latest, next->start);
    if (latest < own->unlaunched_from)
        return;
    for (struct step *step = steps_from(process, own->unlaunched_from);
         step && step < process->steps.items + process->steps.count && step->start <= latest;
         step++)
        step->lost_work = step->lost_launch_rows = losses->trace->lacks_work = true;
    own->unlaunched_from = latest;
}

static void end_capture(struct process_losses *own, struct process *process, int64_t time)
{
    if (own->open_captures) {
        own->open_captures--;
        return;
    }
    /* It began before the recording did, so all launches so far may have been part of it. */
    process->first_capture_end = time;
    replay_tail_forget_empty(&own->replays);
    own->lost_launches = 0;
    own->has_lost_since_kernel = false;
    own->doubtful_from = NOT_CUT;
    VECTOR_EACH (step, process->steps)
        step->lost_work = step->lost_launch_rows;
}

static void mark_lost(struct losses *losses, const struct launch *launch)
{
    if (!losses->trace->has_gpu_time) /* host times are reported, and those are whole */
        return;
    struct step *step = steps_at(process_of(losses, launch), launch->start);
    if (step)
        step->lost_work = true;
    spool_add(losses->trace->launched, &(struct launched){*launch, {.activity = LOST_WORK}});
}

/* A launch runs nothing while a graph is captured. Otherwise its kernel's row is missing, as when
 * recording stops with the GPU behind the host. */
void losses_see_no_work(struct losses *losses, const struct launch *launch)
{
    struct process *process = process_of(losses, launch);
    struct process_losses *own = see_row(losses, launch);
    int effect = losses->trace->apis.items[launch->api].effect;

    if (effect == API_BEGINS_CAPTURE)
        own->open_captures++;
    else if (effect == API_ENDS_CAPTURE)
        end_capture(own, process, launch->start);
    if (launch->has_failed || own->open_captures)
        return;
    if (effect == API_COPIES) {
        own->doubtful_from = MIN(own->doubtful_from, launch->start);
    } else if (effect == API_REPLAYS) {
        replay_tail_see_empty(&own->replays, launch);
    } else if (effect == API_LAUNCHES) {
        own->lost_launches++;
        own->has_lost_since_kernel = true;
        mark_lost(losses, launch);
    }
}

/* Gives whether a last replay is short. */
static bool find_lost_replays(struct losses *losses, struct process *process)
{
    struct process_losses *own = &losses->processes[process->index];
    struct replay_losses tail = replay_tail_judge(&own->replays);
    size_t empty = own->replays.empty.count;

    own->has_lost_since_kernel |= tail.first_lost < empty;
    if (process->has_gpu_time)
        process->cut_at = tail.cut_at;
    /* With that many records dropped, none need have been of an empty graph. */
    for (size_t i = empty <= process->dropped_work ? 0 : tail.first_lost; i < empty; i++) {
        own->lost_launches++;
        mark_lost(losses, &own->replays.empty.items[i]);
    }
    losses->trace->may_lack_nodes |= process->dropped_work && (empty || own->replays.latest);
    dropped_nodes_keep_short(&own->dropped, process->dropped_work);
    VECTOR_EACH (replay, own->dropped.replays) {
        *MAP_AT(&losses->trace->short_replays, bool, replay->launch.key) = true;
        mark_lost(losses, &replay->launch);
    }
    free(own->replays.empty.items);
    free(own->dropped.replays.items);
    return tail.is_short;
}

/* A profiler can lose its last buffers of launches with their kernels, and keep the ranges. Those
 * of another thread's call that merely outlasts a window of steps are no such loss. */
static bool do_launch_rows_stop(const struct process *process)
{
    if (!process->has_gpu_time || process->launches_end == INT64_MIN ||
        process->last_launch_range <= process->launches_end)
        return false;
    if (!process->steps.count)
        return true;
    const struct step *last = &process->steps.items[process->steps.count - 1];
    return last->start > process->launches_end || process->last_launch_range < last->end;
}

static void find_cut(struct process *process, const struct process_losses *own, bool do_rows_stop)
{
    if (!process->has_gpu_time)
        return;
    if (do_rows_stop || own->has_lost_since_kernel)
        process->cut_at = MIN(process->cut_at, own->doubtful_from);
    if (do_rows_stop)
        process->cut_at = MIN(process->cut_at, process->launches_end);
    VECTOR_EACH (step, process->steps)
        step->lost_work |= trace_may_lack_work(process, step->start, step->end);
}

void losses_finish(struct losses *losses)
{
    struct trace *trace = losses->trace;
    const char *first_stopped = NULL, *first_short = NULL;
    uint64_t lost = 0, stopped = 0;

    VECTOR_EACH (each, trace->processes) {
        const struct process_losses *own = &losses->processes[(*each)->index];
        if (find_lost_replays(losses, *each))
            first_short = first_short ?: (*each)->name;
        bool do_rows_stop = do_launch_rows_stop(*each);
        find_cut(*each, own, do_rows_stop);
        lost += own->lost_launches;
        trace->lacks_work |= (*each)->whole_from != INT64_MIN;
        if (do_rows_stop && !stopped++)
            first_stopped = (*each)->name;
    }
    if (lost)
        trace_note(trace,
                   "%" PRIu64 " %s no kernel row, as when recording stops before the GPU is done: "
                   "that time is missing from the sums, and its runs from means and rates",
                   lost, lost == 1 ? "launch has" : "launches have");
    if (stopped)
        trace_note(trace,
                   "in %s%s, ranges go on after the last launch row: what they ran is missing "
                   "from their sums, and they are left out of means and rates",
                   first_stopped,
                   stopped > 1 ? formatted(" and %" PRIu64 " more", stopped - 1) : "");
    if (first_short)
        trace_note(trace,
                   "in %s, the last replay of a graph has fewer nodes than its earlier ones: that "
                   "time is missing from the sums, and the replay from means and rates",
                   first_short);
    trace->lacks_work =
        trace->has_gpu_time && (trace->lacks_work || lost || stopped || first_short);
    free(losses->processes);
    free(losses);
}
