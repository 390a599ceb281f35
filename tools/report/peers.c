/* Which ranks can be held against each other. The stages of a pipeline cannot, and neither can a
 * rank whose kernels or collectives are not in its trace. */
#include "tools/report/ranks.h"

/* The rows that a rank usually runs. */
struct repertoire {
    uint64_t fingerprint;
    size_t rows;
};

/* Not an evaluation now and then, or a shape that one batch had. */
static bool is_usual(const struct portion *portion)
{
    return !portion->row->is_unowned && 2 * portion->steps > portion->rank->averaged_steps;
}

/* Gives how many rows all ranks have in common. */
static size_t list_repertoires(const struct tally *tally, struct repertoire *by_process)
{
    struct map runners = {0};
    size_t common = 0;

    VECTOR_EACH (each, tally->portions) {
        const struct portion *portion = *each;
        struct repertoire *repertoire = &by_process[portion->rank->process->index];
        if (!is_usual(portion))
            continue;
        repertoire->fingerprint += map_hash((const char *)MAP_KEY((uintptr_t)portion->row));
        repertoire->rows++;
        common +=
            ++*MAP_AT(&runners, size_t, (uintptr_t)portion->row) == tally->report->ranks.count;
    }
    return common;
}

/* Whether all run one model, and a few do more besides, which may be just what slows them. */
static bool share_one_model(const struct tally *tally, const struct repertoire *by_process,
                            size_t common)
{
    size_t plain_ranks = 0;

    VECTOR_EACH (rank, tally->report->ranks) {
        size_t rows = by_process[(*rank)->process->index].rows;
        if (rows > 2 * common && !(*rank)->sums.averaged_comm_ns)
            return false;
        plain_ranks += rows == common;
    }
    return common && !tally->has_point_to_point && 2 * plain_ranks >= tally->report->ranks.count;
}

void peers_find(struct tally *tally)
{
    struct repertoire *by_process =
        allocated(calloc(tally->trace->processes.count, sizeof *by_process));
    bool is_one_model = share_one_model(tally, by_process, list_repertoires(tally, by_process));
    struct map groups = {0};

    VECTOR_EACH (each, tally->report->ranks) {
        struct row *rank = *each;
        struct rows *peers = MAP_AT(
            &groups, struct rows, is_one_model ? 0 : by_process[rank->process->index].fingerprint,
            rank->sums.averaged_gpu_ns > 0, rank->sums.averaged_comm_ns > 0);
        VECTOR_ADD(*peers, rank);
        rank->standing->peers = peers;
    }
    free(by_process);
}
