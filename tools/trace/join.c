#include "tools/trace/join.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tools/base/progress.h"
#include "tools/trace/counters.h"
#include "tools/trace/steps.h"

struct busy {
    int64_t start, end;
    struct process *process;
};

static int compare_busy(const void *a, const void *b)
{
    return ORDER(((const struct busy *)a)->start, ((const struct busy *)b)->start);
}

/* Work on several streams at once counts once. */
static void add_busy_time(struct spool *in_gpu_order)
{
    for (const struct busy *busy; (busy = spool_next(in_gpu_order));) {
        struct process *process = busy->process;
        int64_t start = MAX(busy->start, process->busy_until);
        if (start >= busy->end)
            continue;
        process->busy_until = busy->end;
        for (struct step *step = steps_from(process, start);
             step && step < process->steps.items + process->steps.count && step->start < busy->end;
             step++)
            step->busy_ns += MIN(step->end, busy->end) - MAX(step->start, start);
    }
}

struct join {
    struct trace *trace;
    const struct launch *next;
    struct launch found;
    int *open_captures;      /* by process */
    uint64_t *lost_launches; /* likewise */
};

static struct process *process_of(const struct join *join, const struct launch *launch)
{
    return join->trace->threads.items[launch->thread].process;
}

static void end_capture(struct join *join, struct process *process, int64_t time)
{
    if (join->open_captures[process->index]) {
        join->open_captures[process->index]--;
        return;
    }
    /* It began before the recording did, so all launches so far may have been part of it. */
    process->first_capture_end = time;
    join->lost_launches[process->index] = 0;
    VECTOR_EACH (step, process->steps)
        step->lost_work = false;
}

/* A launch runs nothing while a graph is captured. Otherwise its kernel's row is missing, as when
 * recording stops with the GPU behind the host. */
static void pass_over(struct join *join, const struct launch *launch)
{
    struct process *process = process_of(join, launch);
    int effect = join->trace->apis.items[launch->api].effect;

    if (effect == API_BEGINS_CAPTURE)
        join->open_captures[process->index]++;
    else if (effect == API_ENDS_CAPTURE)
        end_capture(join, process, launch->start);
    if (effect != API_LAUNCHES || launch->has_failed || join->open_captures[process->index])
        return;
    join->lost_launches[process->index]++;
    if (!join->trace->has_gpu_time) /* host times are reported, and those are whole */
        return;
    struct step *step = steps_at(process, launch->start);
    if (step)
        step->lost_work = true;
    spool_add(join->trace->launched, &(struct launched){*launch, {.activity = LOST_WORK}});
}

/* Rows can share a key. One inside another is a call that the first made. One after it is from
 * after an exec. */
static bool is_inside_found(const struct join *join)
{
    return join->next->key == join->found.key && join->next->start < join->found.end;
}

static void pass_over_keys_below(struct join *join, uint64_t key)
{
    for (; join->next && join->next->key < key; join->next = spool_next(join->trace->launches)) {
        if (!is_inside_found(join)) {
            join->found = *join->next;
            pass_over(join, &join->found);
        }
    }
}

static struct launch launch_of(struct join *join, const struct work *work)
{
    pass_over_keys_below(join, work->launch_key);
    for (; join->next && join->next->key == work->launch_key;
         join->next = spool_next(join->trace->launches)) {
        if (is_inside_found(join))
            continue;
        if (join->found.key == work->launch_key && join->next->start > work->start)
            break;
        join->found = *join->next;
    }
    bool has_correlation = (uint32_t)work->launch_key != 0;
    if (has_correlation && join->found.key == work->launch_key)
        return join->found;
    return (struct launch){.start = work->start, .end = work->start, .thread = NO_THREAD};
}

static void note_what_is_missing(const struct join *join, uint64_t unlaunched)
{
    uint64_t lost = 0;

    for (size_t i = 0; i < join->trace->processes.count; i++)
        lost += join->lost_launches[i];
    if (unlaunched)
        trace_note(join->trace,
                   "%" PRIu64 " %s no launch row in the trace, and so no layer, call or step",
                   unlaunched, unlaunched == 1 ? "kernel has" : "kernels have");
    if (lost)
        trace_note(join->trace,
                   "%" PRIu64 " %s no kernel row, as when recording stops before the GPU is done: "
                   "that time is missing from the sums, and its runs from means and rates",
                   lost, lost == 1 ? "launch has" : "launches have");
}

void trace_join(struct trace *trace)
{
    struct join join = {.trace = trace,
                        .next = spool_next(trace->launches),
                        .open_captures = allocated(calloc(trace->processes.count + 1, sizeof(int))),
                        .lost_launches =
                            allocated(calloc(trace->processes.count + 1, sizeof(uint64_t)))};
    struct spool *in_gpu_order = SPOOL_OF(struct busy, compare_busy);
    uint64_t unlaunched_kernels = 0;

    progress_begin("finding launches", spool_count(trace->work));
    for (const struct work *work; (work = spool_next(trace->work)); progress_count()) {
        const struct stream *stream = &trace->streams.items[work->stream];
        struct launched launched = {launch_of(&join, work), *work};
        spool_add(trace->launched, &launched);
        if (stream->process->steps.count)
            spool_add(in_gpu_order, &(struct busy){work->start, work->end, stream->process});
        if (!activity_computes(&trace->activities.items[work->activity]))
            continue;
        counters_announce(stream->gpu, work, &trace->activities.items[work->activity]);
        struct step *step = steps_at(stream->process, launched.launch.start);
        trace->has_launched_kernels |= launched.launch.thread != NO_THREAD;
        if (launched.launch.thread == NO_THREAD)
            unlaunched_kernels++;
        else if (step)
            step->gpu_ns += work->end - work->start;
    }
    pass_over_keys_below(&join, UINT64_MAX);
    spool_free(trace->launches);
    spool_free(trace->work);
    add_busy_time(in_gpu_order);
    spool_free(in_gpu_order);
    note_what_is_missing(&join, unlaunched_kernels);
    free(join.open_captures);
    free(join.lost_launches);
}
