#include "tools/trace/replay_tail.h"

#include <sys/param.h>

struct graph_size {
    uint64_t nodes, replays;
    bool varies; /* as with a loop or a condition in it */
};

static void note_size(struct replay_tail *tail)
{
    struct graph_size *size =
        MAP_AT(&tail->graph_sizes, struct graph_size, tail->latest.lowest_node);

    size->varies |= size->replays++ && size->nodes != tail->latest.nodes;
    size->nodes = tail->latest.nodes;
}

static void pass_empty_replays(struct replay_tail *tail)
{
    tail->most_empty = MAX(tail->most_empty, tail->empty.count);
    tail->empty.count = 0;
}

void replay_tail_see_replayed(struct replay_tail *tail, const struct launched *launched)
{
    struct latest_replay *latest = &tail->latest;
    const struct launch *launch = &launched->launch;

    if (!latest->nodes || latest->launch.key != launch->key ||
        latest->launch.start != launch->start) {
        if (latest->nodes)
            note_size(tail);
        pass_empty_replays(tail);
        *latest = (struct latest_replay){.launch = *launch,
                                         .lowest_node = UINT64_MAX,
                                         .end = INT64_MIN,
                                         .stream = launched->work.stream};
    }
    latest->lowest_node = MIN(latest->lowest_node, launched->work.graph_node);
    latest->end = MAX(latest->end, launched->work.end);
    latest->nodes++;
}

/* Work on another stream, such as the next batch's copy, can run far ahead of the replays. */
void replay_tail_see_other_work(struct replay_tail *tail, const struct launched *launched,
                                bool is_kernel)
{
    struct latest_replay *latest = &tail->latest;
    bool is_behind_it = latest->nodes && launched->work.stream == latest->stream;
    bool is_after_it = is_kernel && (!latest->nodes || launched->launch.start >= latest->end);

    if (!is_behind_it && !is_after_it)
        return;
    latest->is_passed = true;
    pass_empty_replays(tail);
}

void replay_tail_see_empty(struct replay_tail *tail, const struct launch *launch)
{
    VECTOR_ADD(tail->empty, *launch);
}

bool replay_tail_is_lost(const struct replay_tail *tail)
{
    return tail->empty.count > tail->most_empty;
}

bool replay_tail_is_short(const struct replay_tail *tail)
{
    const struct graph_size *size = map_find(&tail->graph_sizes, MAP_KEY(tail->latest.lowest_node));

    return size && size->replays > 1 && !size->varies && tail->latest.nodes < size->nodes &&
           !tail->latest.is_passed;
}
