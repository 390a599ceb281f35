/* Tells whether a process's last replays of CUDA graphs are whole. A graph may be empty, and no row
 * says how many nodes it has, so the earlier replays are the measure. */
#pragma once

#include "tools/trace/trace.h"

/* All zeros is a new one. */
struct replay_tail {
    struct map graph_sizes; /* by a graph's lowest node */
    struct latest_replay {  /* of those with work */
        struct launch launch;
        uint64_t lowest_node, nodes;
        uint32_t stream;
        bool is_passed; /* later work has run on its stream */
    } latest;
    VECTOR(struct launch) empty; /* replays with no work, and no sign that the GPU got past them */
    size_t most_empty;           /* in a row, of those that it did get past */
};

/* In the order of the launches. */
void replay_tail_see_replayed(struct replay_tail *tail, const struct launched *launched);
void replay_tail_see_other_work(struct replay_tail *tail, const struct work *work, bool is_kernel);
void replay_tail_see_empty(struct replay_tail *tail, const struct launch *launch);

/* Whether the replays in `empty` had work. */
bool replay_tail_is_lost(const struct replay_tail *tail);

/* Whether the latest replay with work lacks some of it. */
bool replay_tail_is_short(const struct replay_tail *tail);
