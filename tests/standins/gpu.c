/* Part of libcuda.so.1 */
#include "gpu.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "standin.h"

enum {
    MAX_GRAPHS = 1024,
    MAX_NODES = 256,
    MAX_MODULES = 4096,
    GEMMS_KEPT = 4096,
    GEMM_PERCENT = 60
};

static const struct gpu_tool *_Atomic tool;
static int64_t slowdown, lag_ns, call_ms;
static bool is_stalled;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic int64_t free_at, waited_until;
static struct gpu_work gemms[GEMMS_KEPT];
static size_t gemm_count;

/* A node's handle and its id are both its address. */
static struct graph {
    struct gpu_work nodes[MAX_NODES];
    size_t count;
} graphs[MAX_GRAPHS];
static atomic_size_t graph_count;
static _Thread_local struct graph *captured;

/* CUDA does not work after a fork. */
static void detach(void)
{
    tool = NULL;
}

void gpu_attach(const struct gpu_tool *given)
{
    slowdown = standin_number("STANDIN_SLOWDOWN", 1);
    lag_ns = standin_number("STANDIN_LAG_MS", 0) * 1000000;
    free_at = gpu_now() + standin_number("STANDIN_BUSY_MS", 0) * 1000000;
    call_ms = standin_number("STANDIN_CALL_MS", 0);
    is_stalled = standin_number("STANDIN_STALLED", 0);
    pthread_atfork(NULL, NULL, detach);
    tool = given;
}

static void tell_of_resource(CUpti_CallbackId id, void *descriptor)
{
    CUpti_ResourceData data = {.context = GPU_CONTEXT, .resourceDescriptor = descriptor};

    if (tool)
        tool->call_back(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

atomic_bool gpu_has_shut_down, gpu_records_peer_copies, gpu_has_cupti, gpu_records_kernels;
atomic_uint gpu_switches_off;

static void shut_down(void)
{
    gpu_has_shut_down = true;
}

static _Atomic uint32_t correlations;
static atomic_int captures, calls_under_way;
static atomic_bool has_graph_met_cupti;

char gpu_cupti_letter(void)
{
    return gpu_records_kernels ? 'R' : gpu_has_cupti ? 'a' : '-';
}

void gpu_check_no_capture(void)
{
    if (captures)
        standin_crash("a call that breaks a capture");
}

void gpu_finalize(void)
{
    gpu_check_no_capture();
    if (has_graph_met_cupti)
        standin_crash("cuptiFinalize with a graph that CUPTI has touched");
    if (gpu_done_until() < free_at)
        standin_crash("cuptiFinalize with a busy GPU");
    if (calls_under_way)
        standin_crash("cuptiFinalize amid another thread's call");
    gpu_has_cupti = false;
    correlations = 0;
}

static void need_context(void)
{
    static atomic_bool has_started;

    if (!atomic_exchange(&has_started, true)) {
        atexit(shut_down);
        tell_of_resource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, NULL);
    }
}

static CUpti_ModuleResourceData modules[MAX_MODULES];

void gpu_load_module(uint32_t id, const char *cubin, size_t size)
{
    char *copy = malloc(size + 1);

    free((char *)modules[id % MAX_MODULES].pCubin);
    modules[id % MAX_MODULES] = (CUpti_ModuleResourceData){id, size, memcpy(copy, cubin, size)};
    tell_of_resource(CUPTI_CBID_RESOURCE_MODULE_LOADED,
                     &(CUpti_ModuleResourceData){id, size, cubin});
}

void gpu_unload_module(void)
{
    tell_of_resource(CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING, modules);
}

static int64_t duration_of(const struct gpu_work *work)
{
    if (!work->name)
        return work->kind == CUPTI_ACTIVITY_KIND_MEMCPY ? 2000 : 500;
    const char *last_word = strrchr(work->name, '_');
    int64_t named = last_word ? strtoll(last_word + 1, NULL, 10) : 0;
    return named ?: strcmp(work->name, "standin_sgemm") == 0 ? 5000 : 1000;
}

static void run(struct gpu_work work, uint32_t correlation)
{
    pthread_mutex_lock(&lock);
    int64_t earliest = gpu_now() + lag_ns;
    work.correlation = correlation;
    work.start = MAX(earliest, free_at);
    free_at = work.end = work.start + slowdown * duration_of(&work);
    if (work.name && strstr(work.name, "gemm"))
        gemms[gemm_count++ % GEMMS_KEPT] = work;
    pthread_mutex_unlock(&lock);
    tool->record(&work);
}

void gpu_wait(void)
{
    int64_t end = free_at;
    struct timespec until = {end / 1000000000, end % 1000000000};

    while (tool && gpu_now() < end)
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL);
    waited_until = MAX(waited_until, end);
}

int64_t gpu_free_at(void)
{
    return free_at;
}

int64_t gpu_done_until(void)
{
    return is_stalled ? waited_until : gpu_now();
}

double gpu_tensor_percent(int64_t start, int64_t end)
{
    int64_t busy = 0;

    pthread_mutex_lock(&lock);
    for (size_t back = 1; back <= MIN(gemm_count, GEMMS_KEPT); back++) {
        const struct gpu_work *gemm = &gemms[(gemm_count - back) % GEMMS_KEPT];
        busy += MAX(0, MIN(end, gemm->end) - MAX(start, gemm->start));
    }
    pthread_mutex_unlock(&lock);
    return GEMM_PERCENT * (double)busy / (double)(end - start);
}

static struct graph *new_graph(void)
{
    struct graph *graph = &graphs[graph_count++ % MAX_GRAPHS];

    graph->count = 0;
    return graph;
}

static CUgraphNode add_node(struct graph *graph, const struct gpu_work *work, bool is_clone)
{
    if (graph->count == MAX_NODES)
        return NULL;
    struct gpu_work *node = &graph->nodes[graph->count++];
    *node = *work;
    node->graph_node = (uint64_t)(graph - graphs + 1) << 32 | (graph->count - 1); /* as CUPTI's */
    // NOLINTBEGIN(performance-no-int-to-ptr): a handle is its id
    tell_of_resource(
        is_clone ? CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED : CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED,
        &(CUpti_GraphData){.node = (CUgraphNode)node->graph_node,
                           .originalNode = is_clone ? (CUgraphNode)work->graph_node : NULL});
    return (CUgraphNode)node->graph_node;
    // NOLINTEND(performance-no-int-to-ptr)
}

/* With its children, which are numbered after it and copied as their nodes come up. */
static struct graph *clone_graph(const struct graph *original) // NOLINT(misc-no-recursion)
{
    struct graph *clone = new_graph();

    for (size_t i = 0; i < original->count; i++) {
        struct gpu_work node = original->nodes[i];
        node.child = node.child ? clone_graph(node.child) : NULL;
        add_node(clone, &node, true);
    }
    return clone;
}

CUgraph gpu_create_graph(void)
{
    return (CUgraph)new_graph();
}

CUgraph gpu_clone(CUgraph graph)
{
    return (CUgraph)clone_graph((struct graph *)graph);
}

void gpu_set_kernel(CUgraphExec graph, CUgraphNode original, const char *name)
{
    ((struct graph *)graph)->nodes[(uint32_t)(uintptr_t)original].name = name;
}

CUgraphNode gpu_add_kernel(CUgraph graph, struct gpu_work work)
{
    return add_node((struct graph *)graph, &work, false);
}

CUgraphNode gpu_add_child(CUgraph graph, CUgraph child)
{
    return gpu_add_kernel(graph, (struct gpu_work){.child = clone_graph((struct graph *)child)});
}

// NOLINTNEXTLINE(misc-no-recursion)
static void run_node(const struct gpu_work *node, uint32_t correlation)
{
    for (size_t i = 0; node->child && i < node->child->count; i++)
        run_node(&node->child->nodes[i], correlation);
    if (!node->child)
        run(*node, node->name && strcmp(node->name, "conditional_body") == 0 ? 0 : correlation);
}

/* One call of the driver. Its callbacks and all its work share a correlation id. */
static CUresult call(CUpti_CallbackId api, const struct gpu_work *works, size_t count,
                     CUresult result)
{
    static _Thread_local bool is_lost_to_cupti;
    uint64_t kept = 0;

    if (!tool)
        return result;
    need_context();
    calls_under_way++;
    CUpti_CallbackData data = {.callbackSite = CUPTI_API_ENTER,
                               .context = GPU_CONTEXT,
                               .symbolName = count ? works->name : NULL,
                               .correlationData = &kept,
                               .correlationId = ++correlations};
    tool->call_back(CUPTI_CB_DOMAIN_DRIVER_API, api, &data);
    if (count && works->name && !works->graph_node && !captured)
        tell_of_resource(CUPTI_CBID_RESOURCE_MODULE_PROFILED,
                         &modules[works->module % MAX_MODULES]);
    unsigned switches_before = gpu_switches_off;
    if (call_ms)
        nanosleep(&(struct timespec){.tv_nsec = call_ms * 1000000}, NULL);
    is_lost_to_cupti |= gpu_switches_off != switches_before;
    for (size_t i = 0; i < count && result == CUDA_SUCCESS && !is_lost_to_cupti; i++) {
        if (captured)
            add_node(captured, &works[i], false);
        else
            run_node(&works[i], data.correlationId);
    }
    data.callbackSite = CUPTI_API_EXIT;
    data.functionReturnValue = &result;
    tool->call_back(CUPTI_CB_DOMAIN_DRIVER_API, api, &data);
    calls_under_way--;
    return result;
}

CUresult gpu_submit(CUpti_CallbackId api, struct gpu_work work, CUresult result)
{
    return call(api, &work, 1, result);
}

CUresult gpu_begin_capture(CUpti_CallbackId api, CUresult result)
{
    if (result == CUDA_SUCCESS)
        captured = new_graph();
    result = call(api, NULL, 0, result);
    captures += result == CUDA_SUCCESS;
    return result;
}

CUresult gpu_end_capture(CUgraph *graph, CUresult result)
{
    *graph = (CUgraph)captured;
    captures -= captured != NULL;
    captured = NULL;
    return call(CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture, NULL, 0, result);
}

/* As the driver does, this gives the children's nodes new ids, of which CUPTI does not tell. */
CUgraphExec gpu_instantiate(CUgraph graph)
{
    struct graph *clone = clone_graph((const struct graph *)graph);
    uint64_t next_id = clone->nodes[0].graph_node + clone->count;

    for (struct graph *child = clone + 1; child < graphs + graph_count % MAX_GRAPHS; child++)
        for (size_t i = 0; i < child->count; i++)
            child->nodes[i].graph_node = next_id++;
    return (CUgraphExec)clone;
}

CUresult gpu_replay(CUgraphExec graph)
{
    static const struct graph empty;
    bool is_ours = (uintptr_t)graph - (uintptr_t)graphs < sizeof graphs;
    const struct graph *found = is_ours ? (const struct graph *)graph : &empty;
    CUresult result =
        call(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, found->nodes, found->count, CUDA_SUCCESS);

    has_graph_met_cupti |= gpu_records_kernels;
    if (gpu_records_peer_copies && standin_number("STANDIN_CUPTI_VERSION", 0) < 130200)
        return CUDA_ERROR_LAUNCH_FAILED;
    return result;
}
