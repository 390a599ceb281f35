#include "tools/trace/dropped_nodes.h"

#include <sys/param.h>

struct counted_graph {
    struct counted_graph *merged_into; /* where two replays kept different parts of one */
    uint64_t most_nodes, missing_nodes;
};

static struct counted_graph *whole_graph(struct counted_graph *part)
{
    while (part->merged_into)
        part = part->merged_into;
    return part;
}

static struct counted_replay *replay_of(struct dropped_nodes *all, const struct launch *launch)
{
    size_t count = all->replays.count;

    if (!count || !launch_is_same(&all->replays.items[count - 1].launch, launch))
        VECTOR_ADD(all->replays, (struct counted_replay){.launch = *launch});
    return &all->replays.items[all->replays.count - 1];
}

void dropped_nodes_see_replayed(struct dropped_nodes *all, const struct launched *launched)
{
    struct counted_replay *replay = replay_of(all, &launched->launch);
    struct counted_graph **of_node =
        MAP_AT(&all->graphs, struct counted_graph *, launched->work.graph_node);

    *of_node = *of_node ? whole_graph(*of_node) : replay->graph ?: NEW(struct counted_graph);
    if (replay->graph && replay->graph != *of_node)
        replay->graph->merged_into = *of_node;
    replay->graph = *of_node;
    replay->nodes++;
}

void dropped_nodes_keep_short(struct dropped_nodes *all, uint64_t dropped)
{
    size_t kept = 0;

    VECTOR_EACH (replay, all->replays) {
        replay->graph = whole_graph(replay->graph);
        replay->graph->most_nodes = MAX(replay->graph->most_nodes, replay->nodes);
    }
    VECTOR_EACH (replay, all->replays)
        replay->graph->missing_nodes += replay->graph->most_nodes - replay->nodes;
    VECTOR_EACH (replay, all->replays)
        if (replay->nodes < replay->graph->most_nodes && replay->graph->missing_nodes <= dropped)
            all->replays.items[kept++] = *replay;
    all->replays.count = kept;
}
