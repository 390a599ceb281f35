/* Decides the ranges around a call: their names, domain, pass and colour. */
#pragma once

#include "config/rules.h"
#include "ranges/nvtx.h"

/* What a call takes from the one that it runs inside. */
struct surroundings {
    const struct nvtx_domain *domain; /* NULL outside any call */
    enum pass pass;
    bool work_counted; /* an enclosing range carries the FLOPs */
    bool hidden;
};

struct label {
    const struct rule *rule; /* or NULL */
    struct nvtx_range layer, call;
    struct surroundings inside;
};

/* Room for the names of a label that is not remembered. Too large for a job's stack. */
struct label_scratch {
    struct label label;
    char call[FORMAT_MAX_NAME], layer[FORMAT_MAX_NAME], domain[FORMAT_MAX_NAME];
};

/* Works the label out. Its names are in `scratch`. */
struct label *label_decide(const struct rules *rules, const struct call *call,
                           const struct surroundings *around, struct label_scratch *scratch);

/* The same, but worked out once for each distinct call. A process passes only one set of rules. */
const struct label *label_remembered(const struct rules *rules, const struct call *call,
                                     const struct surroundings *around,
                                     struct label_scratch *scratch);
