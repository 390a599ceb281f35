#include "tools/trace/replay_tail.h"

#include <sys/param.h>

struct graph_size {
    uint64_t nodes, replays;
    bool varies; /* as with a loop or a condition in it */
};

struct stream_tail {
    struct empties_passed empties;
    struct map graph_sizes; /* by a graph's lowest node */
    struct latest_replay {
        struct launch launch;
        uint64_t lowest_node, nodes;
        bool is_passed; /* later work has run on the stream */
    } replay;
};

static void note_size(struct stream_tail *stream)
{
    struct graph_size *size =
        MAP_AT(&stream->graph_sizes, struct graph_size, stream->replay.lowest_node);

    size->varies |= size->replays++ && size->nodes != stream->replay.nodes;
    size->nodes = stream->replay.nodes;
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

    pass_empties(tail, &tail->by_any);
    if (stream->replay.nodes) {
        note_size(stream);
        pass_empties(tail, &stream->empties);
    } else {
        stream->empties = tail->by_any;
        VECTOR_ADD(tail->streams, stream);
    }
    stream->replay = (struct latest_replay){.launch = first->launch, .lowest_node = UINT64_MAX};
    return stream;
}

void replay_tail_see_replayed(struct replay_tail *tail, const struct launched *launched)
{
    if (!tail->latest || !launch_is_same(&tail->latest->replay.launch, &launched->launch))
        tail->latest = begin_replay(tail, launched);
    struct latest_replay *replay = &tail->latest->replay;

    replay->lowest_node = MIN(replay->lowest_node, launched->work.graph_node);
    replay->nodes++;
}

/* Work on another stream proves nothing even by starting after the last node that was kept: a lost
 * one may be running. */
void replay_tail_see_other_work(struct replay_tail *tail, const struct work *work, bool is_kernel)
{
    struct stream_tail *stream =
        tail->latest ? map_find(&tail->streams_by_id, MAP_KEY(work->stream)) : NULL;

    if (stream) {
        stream->replay.is_passed = true;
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

static bool has_fewer_nodes(const struct stream_tail *stream)
{
    const struct graph_size *size =
        map_find(&stream->graph_sizes, MAP_KEY(stream->replay.lowest_node));

    return size && size->replays > 1 && !size->varies && stream->replay.nodes < size->nodes;
}

struct replay_losses replay_tail_judge(const struct replay_tail *tail)
{
    struct replay_losses losses = {.first_lost = first_lost(tail, tail->by_any), .cut_at = NOT_CUT};

    VECTOR_EACH (each, tail->streams) {
        const struct stream_tail *stream = *each;
        size_t first = first_lost(tail, stream->empties);
        losses.first_lost = MIN(losses.first_lost, first);
        if (stream->replay.is_passed)
            continue;
        bool is_short = has_fewer_nodes(stream);
        losses.is_short |= is_short;
        if (is_short || first < tail->empty.count)
            losses.cut_at = MIN(losses.cut_at, stream->replay.launch.start);
    }
    return losses;
}
