/* Whom a recording waits for. Each wait has an end, since the trace grows all the while. */
#include "config/roster.h"

#include "config/settings.h"

enum { PATIENCE_MS = 30000, SHORT_PATIENCE_MS = 5000 };

static bool rank_is_through(const struct roster *roster, int64_t rank)
{
    for (size_t i = 0; i < roster_count(roster); i++)
        if (roster->members[i].is_through && roster->members[i].rank == rank)
            return true;
    return false;
}

static int64_t count_ranks(const struct roster *roster)
{
    int64_t ranks = 0;

    for (size_t i = 0; i < roster_count(roster); i++) {
        size_t first = 0;
        while (first < i && roster->members[first].rank != roster->members[i].rank)
            first++;
        ranks += first == i;
    }
    return ranks;
}

static bool a_rank_may_yet_start(const struct roster *roster, struct roster_wait wait)
{
    int64_t waited = roster_now() - wait.through_at;

    /* The launcher started the command, so the other ranks have an nsys each. */
    if (wait.local_ranks == roster->command_local_ranks)
        return false;
    if (wait.local_ranks == LAUNCHER_UNKNOWN)
        return waited < SHORT_PATIENCE_MS;
    return waited < PATIENCE_MS && count_ranks(roster) < wait.local_ranks;
}

static bool is_on_its_way(const struct roster *roster, const struct roster_member *member,
                          struct roster_wait wait)
{
    /* A launcher, or a worker that loads data, has no steps and no rank of its own. */
    bool seems_a_helper = member->steps <= 1 && rank_is_through(roster, member->rank);
    /* One step of a peer should not take longer than all of ours did. */
    int64_t patience =
        seems_a_helper ? SHORT_PATIENCE_MS : PATIENCE_MS + wait.through_at - wait.joined_at;

    return roster_now() - member->moved_at < patience;
}

bool roster_expects_more(const struct roster *roster, const char *path, struct roster_wait wait)
{
    if (a_rank_may_yet_start(roster, wait))
        return true;
    for (size_t i = 0; i < roster_count(roster); i++) {
        const struct roster_member *member = &roster->members[i];
        if (member->process && !member->is_through && is_on_its_way(roster, member, wait) &&
            roster_is_alive(roster, path, member))
            return true;
    }
    return false;
}
