#include "tools/trace/replay_tail.h"

#include <sys/param.h>

struct graph_size {
    uint64_t nodes, replays;
    bool varies; /* as with a loop or a condition in it */
};

struct stream_tail {
    struct empties_passed empties;
    int64_t end; /* of its work */
    struct latest_replay {
        struct launch launch;
        int64_t start;
        uint64_t lowest_node, nodes;
        const struct graph_size *size;
        uint64_t ordinal;     /* among its graph's replays, from 1 */
        bool has_fewer_nodes; /* than two or more before it, which all agree */
        bool is_passed;       /* later work has run on the stream */
    } replay;
};

static void end_replay(struct replay_tail *tail)
{
    if (!tail->latest)
        return;
    struct latest_replay *replay = &tail->latest->replay;
    struct graph_size *size = MAP_AT(&tail->graph_sizes, struct graph_size, replay->lowest_node);

    replay->has_fewer_nodes = size->replays > 1 && !size->varies && replay->nodes < size->nodes;
    replay->size = size;
    size->varies |= size->replays && size->nodes != replay->nodes;
    size->nodes = replay->nodes;
    replay->ordinal = ++size->replays;
}

static void pass_empties(const struct replay_tail *tail, struct empties_passed *passed)
{
    passed->most_in_a_row = MAX(passed->most_in_a_row, tail->empty.count - passed->count);
    passed->count = tail->empty.count;
}

static struct stream_tail *begin_replay(struct replay_tail *tail, const struct launched *first)
{
    struct stream_tail *stream =
        MAP_AT(&tail->streams_by_id, struct stream_tail, first->work.stream);

    end_replay(tail);
    pass_empties(tail, &tail->by_any);
    if (stream->replay.nodes) {
        pass_empties(tail, &stream->empties);
    } else {
        stream->empties = tail->by_any;
        VECTOR_ADD(tail->streams, stream);
    }
    stream->replay = (struct latest_replay){
        .launch = first->launch, .start = first->work.start, .lowest_node = UINT64_MAX};
    return stream;
}

void replay_tail_see_replayed(struct replay_tail *tail, const struct launched *launched)
{
    if (!tail->latest || !launch_is_same(&tail->latest->replay.launch, &launched->launch))
        tail->latest = begin_replay(tail, launched);
    struct latest_replay *replay = &tail->latest->replay;

    replay->lowest_node = MIN(replay->lowest_node, launched->work.graph_node);
    replay->nodes++;
    tail->latest->end = MAX(tail->latest->end, launched->work.end);
    tail->end = MAX(tail->end, launched->work.end);
    tail->longest_ns = MAX(tail->longest_ns, launched->work.end - replay->start);
}

/* Work on another stream proves nothing even by starting after the last node that was kept: a lost
 * one may be running. */
void replay_tail_see_other_work(struct replay_tail *tail, const struct work *work, bool is_kernel)
{
    struct stream_tail *stream =
        tail->latest ? map_find(&tail->streams_by_id, MAP_KEY(work->stream)) : NULL;

    if (stream) {
        stream->replay.is_passed = true;
        stream->end = MAX(stream->end, work->end);
        pass_empties(tail, &stream->empties);
    }
    if (stream || (is_kernel && !tail->latest))
        pass_empties(tail, &tail->by_any);
}

void replay_tail_see_empty(struct replay_tail *tail, const struct launch *launch)
{
    VECTOR_ADD(tail->empty, *launch);
}

void replay_tail_forget_empty(struct replay_tail *tail)
{
    tail->empty.count = tail->by_any.count = 0;
    VECTOR_EACH (stream, tail->streams)
        (*stream)->empties.count = 0;
}

static size_t first_lost(const struct replay_tail *tail, struct empties_passed passed)
{
    return tail->empty.count - passed.count > passed.most_in_a_row ? passed.count
                                                                   : tail->empty.count;
}

/* A lost node may be running while other streams go on, but for no longer than a whole replay. */
static bool has_fallen_idle(const struct replay_tail *tail, const struct stream_tail *stream)
{
    return tail->end - stream->end > tail->longest_ns && stream != tail->latest;
}

struct replay_losses replay_tail_judge(struct replay_tail *tail)
{
    struct replay_losses losses = {.first_lost = first_lost(tail, tail->by_any), .cut_at = NOT_CUT};

    end_replay(tail);
    VECTOR_EACH (stream, tail->streams) {
        const struct latest_replay *replay = &(*stream)->replay;
        if (has_fallen_idle(tail, *stream))
            continue;
        size_t first = first_lost(tail, (*stream)->empties);
        losses.first_lost = MIN(losses.first_lost, first);
        /* A graph does not start again, on any stream, until it is done. */
        if (replay->is_passed || replay->ordinal < replay->size->replays)
            continue;
        losses.is_short |= replay->has_fewer_nodes;
        if (replay->has_fewer_nodes || first < tail->empty.count)
            losses.cut_at = MIN(losses.cut_at, replay->launch.start);
    }
    return losses;
}
