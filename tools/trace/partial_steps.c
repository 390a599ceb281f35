#include "tools/trace/partial_steps.h"

#include <inttypes.h>
#include <sys/param.h>

#include "tools/trace/load.h"

/* A rank that is cut before all have this many is not worth giving up the others' steps for. */
enum { FEWEST_SHARED_STEPS = 3 };

struct averaged {
    size_t count, partial;
    int64_t first, last;
};

static void add_averaged(struct averaged *sum, const struct process *process)
{
    VECTOR_EACH (step, process->steps) {
        if (!step->is_averaged)
            continue;
        sum->first = sum->count ? MIN(sum->first, step->number) : step->number;
        sum->last = sum->count ? MAX(sum->last, step->number) : step->number;
        sum->count++;
        sum->partial += !step_is_whole(step);
    }
}

static struct averaged averaged_in(const struct trace *trace)
{
    struct averaged all = {0};

    VECTOR_EACH (process, trace->processes)
        add_averaged(&all, *process);
    return all;
}

static void leave_out(struct trace *trace, struct step *step)
{
    step->is_averaged = false;
    step->is_selected = trace->selects_all;
    trace->averaged_steps--;
}

/* A single step has no mean to dilute, and a running job may ask for the one that it is in. */
static void keep_whole_steps(struct trace *trace)
{
    struct averaged all = averaged_in(trace);

    if (!all.partial)
        return;
    if (all.partial == all.count && all.first == all.last) {
        trace_note(trace,
                   "step %" PRId64 " is unfinished or lacks kernels, so its times fall short",
                   all.first);
        return;
    }
    if (all.partial == all.count) {
        trace_warn_of_notes(trace);
        fail(EXIT_TROUBLE,
             "in %s, each of %s is unfinished or lacks kernels; choose one of them, or --steps "
             "all, to see what there is",
             trace->files.count == 1 ? trace->files.items[0]->path : "these traces",
             steps_name(trace, true));
    }
    VECTOR_EACH (process, trace->processes)
        VECTOR_EACH (step, (*process)->steps)
            if (step->is_averaged && !step_is_whole(step))
                leave_out(trace, step);
    trace_note(trace, "%zu of the %zu chosen steps%s %s left out, unfinished or lacking kernels",
               all.partial, all.count, trace->processes.count > 1 ? " of all processes" : "",
               all.partial == 1 ? "is" : "are");
}

/* Otherwise they may be separate runs, whose steps have nothing to do with each other. */
static bool are_ranks_of_one_job(const struct trace *trace)
{
    struct map seen = {0};

    VECTOR_EACH (each, trace->processes) {
        const struct process *process = *each;
        if (process->steps.count && (process->rank < 0 || (*MAP_AT(&seen, int, process->rank))++))
            return false;
    }
    return true;
}

/* The number of its last whole step, or -1 with none. NOT_CUT if no step follows that. */
static int64_t cut_after(const struct process *process)
{
    size_t count = steps_up_to_last_whole(process->steps.items, process->steps.count);

    if (count == process->steps.count)
        return NOT_CUT;
    return count ? process->steps.items[count - 1].number : -1;
}

/* The earliest step at which averaging can end, and leave enough to each rank that has enough. */
static int64_t earliest_end(const struct trace *trace)
{
    int64_t end = 0;

    VECTOR_EACH (process, trace->processes) {
        size_t count = 0;
        VECTOR_EACH (step, (*process)->steps)
            if (step->is_averaged && ++count <= FEWEST_SHARED_STEPS)
                end = MAX(end, step->number);
    }
    return end;
}

/* Ranks that are cut at different steps would weigh differently in each mean. */
static void keep_shared_steps(struct trace *trace)
{
    const struct process *earliest = NULL, *too_short = NULL;
    struct averaged all = averaged_in(trace);
    int64_t last = all.last, lowest = earliest_end(trace);

    if (all.partial == all.count)
        return;
    VECTOR_EACH (process, trace->processes) {
        int64_t cut = cut_after(*process);
        struct averaged own = {.last = -1};
        add_averaged(&own, *process);
        if (MAX(cut, own.last) >= all.last)
            continue;
        if (cut < lowest) {
            too_short = too_short ?: *process;
        } else if (cut < last) {
            earliest = *process;
            last = cut;
        }
    }
    VECTOR_EACH (process, trace->processes)
        VECTOR_EACH (step, (*process)->steps)
            if (step->is_averaged && step->number > last)
                leave_out(trace, step);
    if (earliest)
        trace_note(trace, "%s is cut after step %" PRId64 ", so no rank's later steps are averaged",
                   earliest->name, last);
    trace->has_short_rank = too_short != NULL;
    if (too_short)
        trace_note(trace,
                   "%s is cut early in or before %s, so the means are mostly the other ranks'",
                   too_short->name, steps_name(trace, true));
}

static struct map averaged_numbers(const struct trace *trace)
{
    struct map numbers = {0};

    VECTOR_EACH (process, trace->processes)
        VECTOR_EACH (step, (*process)->steps)
            if (step->is_averaged)
                *MAP_AT(&numbers, bool, step->number) = true;
    return numbers;
}

/* A gap is a step before its last whole one that is not whole, and that another rank averages. */
static size_t add_gaps(struct map *gaps, const struct process *process, const struct map *averaged)
{
    const struct step *steps = process->steps.items;
    size_t end = steps_up_to_last_whole(steps, process->steps.count), found = 0;
    uint32_t run = end ? steps[end - 1].run : 0;

    VECTOR_EACH (step, process->steps)
        run = step->is_averaged ? step->run : run;
    for (size_t i = 0; i < end; i++) {
        const struct step *step = &steps[i];
        if (step->run == run && !step_is_whole(step) && map_find(averaged, MAP_KEY(step->number))) {
            *MAP_AT(gaps, bool, step->number) = true;
            found++;
        }
    }
    return found;
}

static bool can_all_spare(const struct trace *trace, const struct map *gaps)
{
    VECTOR_EACH (process, trace->processes) {
        size_t lost = 0, left = 0;
        VECTOR_EACH (step, (*process)->steps) {
            bool is_gap = map_find(gaps, MAP_KEY(step->number));
            lost += step->is_averaged && is_gap;
            left += step->is_averaged && !is_gap;
        }
        if (lost && left < FEWEST_SHARED_STEPS)
            return false;
    }
    return true;
}

/* A rank would also weigh less if its records began late, or were dropped on the way. */
static void leave_out_gaps(struct trace *trace)
{
    struct map averaged = averaged_numbers(trace), gaps = {0};
    const char *worst = NULL;
    size_t most = 0;

    VECTOR_EACH (process, trace->processes) {
        size_t count = add_gaps(&gaps, *process, &averaged);
        worst = count > most ? (*process)->name : worst;
        most = MAX(most, count);
    }
    if (!worst)
        return;
    char *lack = formatted("%s lacks kernels in %zu of %s", worst, most, steps_name(trace, true));
    if (!can_all_spare(trace, &gaps)) {
        trace->has_short_rank = true;
        trace_note(trace, "%s, so the means there are mostly the other ranks'", lack);
        return;
    }
    VECTOR_EACH (process, trace->processes)
        VECTOR_EACH (step, (*process)->steps)
            if (step->is_averaged && map_find(&gaps, MAP_KEY(step->number)))
                leave_out(trace, step);
    trace_note(trace, "%s; a step that one rank lacks is averaged in no rank", lack);
}

static void note_warm_up_alone(struct trace *trace)
{
    struct averaged all = averaged_in(trace);
    bool has_later_steps = false;

    VECTOR_EACH (process, trace->processes)
        VECTOR_EACH (step, (*process)->steps)
            has_later_steps |= step->number > 0;
    if (all.count && all.last == 0 && has_later_steps && trace->lacks_work)
        trace_note(trace, "only step 0 is averaged, which includes warm-up");
}

void partial_steps_leave_out(struct trace *trace)
{
    keep_whole_steps(trace);
    if (are_ranks_of_one_job(trace)) {
        keep_shared_steps(trace);
        if (trace->lacks_work)
            leave_out_gaps(trace);
    }
    note_warm_up_alone(trace);
}
