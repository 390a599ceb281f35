/* The GPU behind the stand-in driver, and what the stand-in CUPTI sees of it. It runs one thing at
 * a time, by CLOCK_MONOTONIC, and only while CUPTI is loaded.
 *
 * A kernel called NAME_123ns takes that long, standin_sgemm 5000 ns, and any other 1000. A copy
 * takes 2000 and a memset 500. Kernels with "gemm" in their name keep the tensor pipe 60% busy.
 * One called conditional_body has the correlation id 0, as the body of a conditional node has.
 *
 *     STANDIN_SLOWDOWN  everything takes this many times as long
 *     STANDIN_LAG_MS    work starts this long after its launch
 *     STANDIN_BUSY_MS   none starts for this long, so that what is queued then runs with no gaps
 *     STANDIN_CALL_MS   each call that starts work takes this long on the host
 *     STANDIN_SWITCH_MS switching the records of kernels off takes this long
 *     STANDIN_STALLED   work counts as unfinished until the host has waited for it
 *     STANDIN_OTHER_CONTEXT  the current context is not the one that runs the work
 *     STANDIN_UUID      the GPU's; by default each process has a GPU of its own
 */
#pragma once

#include <cupti_activity.h>
#include <cupti_driver_cbid.h>
#include <stdbool.h>
#include <time.h>

#define GPU_CONTEXT ((CUcontext)0xc0)

struct gpu_work {
    CUpti_ActivityKind kind;
    uint32_t correlation;
    const char *name, *stale_name; /* the second, if set, is what its record says */
    uint64_t bytes, graph_node;
    int64_t start, end;
    struct graph *child; /* of a node that is no work of its own */
    unsigned grid[3], block[3];
    uint32_t module, registers;
};

struct gpu_tool {
    void (*call_back)(CUpti_CallbackDomain, CUpti_CallbackId, const void *data);
    void (*record)(const struct gpu_work *);
};

static inline int64_t gpu_now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

/* As in the real driver, by an exit handler from its start. */
extern _Atomic bool gpu_has_shut_down;

/* For CUPTI. A thread that is in a call when the count rises is never recorded again. */
extern _Atomic unsigned gpu_switches_off;

/* For CUPTI. Before its version 13.2, a graph that is launched while this is set fails. */
extern _Atomic bool gpu_records_peer_copies;

/* For CUPTI. It has the GPU from a subscription until cuptiFinalize. */
extern _Atomic bool gpu_has_cupti, gpu_records_kernels;

/* For tests: - for no CUPTI, a for one that is attached with its records off, R while it records.
 */
char gpu_cupti_letter(void);

/* For CUPTI. It stops the job where the real one would crash it, or could hang. */
void gpu_check_no_capture(void);
void gpu_finalize(void);

void gpu_attach(const struct gpu_tool *tool);
int64_t gpu_free_at(void);
int64_t gpu_done_until(void);
double gpu_tensor_percent(int64_t start, int64_t end);

/* For the driver's functions. A graph that gpu_instantiate did not give is empty. */
CUresult gpu_submit(CUpti_CallbackId api, struct gpu_work work, CUresult result);
void gpu_load_module(uint32_t id, const char *cubin, size_t size);
void gpu_unload_module(void);
void gpu_wait(void);
CUresult gpu_begin_capture(CUpti_CallbackId api, CUresult result);
CUresult gpu_end_capture(CUgraph *graph, CUresult result);
CUgraph gpu_create_graph(void);
CUgraphNode gpu_add_kernel(CUgraph graph, struct gpu_work work);
CUgraphNode gpu_add_child(CUgraph graph, CUgraph child);
CUgraph gpu_clone(CUgraph graph);
void gpu_set_kernel(CUgraphExec graph, CUgraphNode original, const char *name);
CUgraphExec gpu_instantiate(CUgraph graph);
CUresult gpu_replay(CUgraphExec graph);

/* CUPTI's number for cuStreamBeginRecaptureToGraph, which its headers have from 13.3 on. */
enum { GPU_RECAPTURE_ID = 846 };
