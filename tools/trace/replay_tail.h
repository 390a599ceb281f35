/* Tells whether a process's last replays of CUDA graphs are whole. A graph may be empty, and no row
 * says how many nodes it has, so the earlier replays are the measure. Streams are judged one by
 * one, since one can run far ahead of another. */
#pragma once

#include "tools/trace/trace.h"

/* A replay with no work has no stream either, so each stream counts them all. */
struct empties_passed {
    size_t count; /* that came before its latest work */
    size_t most_in_a_row;
};

/* All zeros is a new one. */
struct replay_tail {
    VECTOR(struct launch) empty;  /* replays with no work */
    struct empties_passed by_any; /* replay with work, or by any kernel before the first */
    struct map streams_by_id;
    VECTOR(struct stream_tail *) streams; /* on which a replay's work began */
    struct stream_tail *latest;
    struct map graph_sizes;  /* by a graph's lowest node */
    int64_t longest_ns, end; /* of all replays' work */
};

/* In the order of the launches. */
void replay_tail_see_replayed(struct replay_tail *tail, const struct launched *launched);
void replay_tail_see_other_work(struct replay_tail *tail, const struct work *work, bool is_kernel);
void replay_tail_see_empty(struct replay_tail *tail, const struct launch *launch);

/* For those that turn out to have been captured. */
void replay_tail_forget_empty(struct replay_tail *tail);

struct replay_losses {
    size_t first_lost; /* in `empty`: it and all after it had work */
    bool is_short;     /* a stream's last replay with work lacks some of it */
    int64_t cut_at;    /* the start of the first replay that may, or NOT_CUT */
};

/* Once, after the last. */
struct replay_losses replay_tail_judge(struct replay_tail *tail);
