/* Finds the replays of CUDA graphs that a process's dropped records were part of. */
#pragma once

#include "tools/trace/trace.h"

struct counted_replay {
    struct launch launch;
    uint64_t nodes;
    struct counted_graph *graph;
};

/* All zeros is a new one. */
struct dropped_nodes {
    struct map graphs; /* by each of its nodes, since any may be the one that a replay lacks */
    VECTOR(struct counted_replay) replays;
};

/* In the order of the launches. */
void dropped_nodes_see_replayed(struct dropped_nodes *all, const struct launched *launched);

/* Leaves in `replays` those that lack nodes, of the graphs where `dropped` records can explain
 * that. Any other has a loop or a condition in it. */
void dropped_nodes_keep_short(struct dropped_nodes *all, uint64_t dropped);
