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

    if (!latest->nodes || !launch_is_same(&latest->launch, launch)) {
        if (latest->nodes)
            note_size(tail);
        pass_empty_replays(tail);
        *latest = (struct latest_replay){
            .launch = *launch, .lowest_node = UINT64_MAX, .stream = launched->work.stream};
    }
    latest->lowest_node = MIN(latest->lowest_node, launched->work.graph_node);
    latest->nodes++;
}

/* Work on another stream, such as the next batch's copy, can run far ahead of the replays. Nor does
 * it prove anything by starting after the last node that was kept: a lost one may be running. */
void replay_tail_see_other_work(struct replay_tail *tail, const struct work *work, bool is_kernel)
{
    if (tail->latest.nodes ? work->stream != tail->latest.stream : !is_kernel)
        return;
    tail->latest.is_passed = true;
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
