#include "recorder/gpu_calls.h"

#include <fnmatch.h>
#include <pthread.h>

#include "base/clock.h"
#include "control/state.h"
#include "format/vocabulary.h"
#include "recorder/devices.h"
#include "recorder/gpu_gate.h"
#include "recorder/gpu_graphs.h"
#include "recorder/gpu_kinds.h"
#include "recorder/gpu_modules.h"
#include "recorder/gpu_work.h"
#include "recorder/host.h"
#include "recorder/kernel_bodies.h"
#include "recorder/launch_ids.h"
#include "recorder/launch_names.h"

/* Calls are chosen by name, so that those of a later CUDA are not missed. */
enum { MAX_CALLBACK_ID = 2048 };

enum call_kind {
    IGNORED,
    STARTS_WORK,
    LAUNCHES_KERNEL,
    LAUNCHES_GRAPH,
    BEGINS_CAPTURE,
    ENDS_CAPTURE
};

static enum call_kind kinds[MAX_CALLBACK_ID];
static atomic_bool watches_launches;

/* CUPTI misses a capture that began before we subscribed, and the preload one that passes it by. */
static atomic_int captures, hooked_captures;

static void (*note_context)(void);

/* In place of a call's start. It is unseen if callbacks were switched on while the call ran. */
enum { START_UNSEEN = 0, START_OUTSIDE_WINDOW = -1 };

static bool starts_work(CUpti_CallbackId id)
{
    return kinds[id] == STARTS_WORK || kinds[id] == LAUNCHES_KERNEL || kinds[id] == LAUNCHES_GRAPH;
}

static enum call_kind kind_of(const char *name)
{
    static const struct {
        const char *pattern;
        enum call_kind kind;
    } known[] = {
        {"cuLaunchHostFunc*", IGNORED},
        {"cuLaunch*MultiDevice", STARTS_WORK},
        {"cuLaunch*Kernel*", LAUNCHES_KERNEL},
        {"cuLaunch*", STARTS_WORK},
        {"cuGraphLaunch*", LAUNCHES_GRAPH},
        {"cuMemcpy*", STARTS_WORK},
        {"cuMemset*", STARTS_WORK},
        {"cuStreamBeginCapture*", BEGINS_CAPTURE},
        {"cuStreamBeginRecapture*", BEGINS_CAPTURE},
        {"cuStreamEndCapture*", ENDS_CAPTURE},
    };

    for (size_t i = 0; i < COUNT_OF(known); i++)
        if (fnmatch(known[i].pattern, name, 0) == 0)
            return known[i].kind;
    return IGNORED;
}

/* Gives the call's start. A call that has one is inside the gate until it returns. */
static int64_t enter_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    gpu_gate_enter();
    if (starts_work(id) && !watches_launches) { /* so its return will not be seen */
        gpu_gate_leave();
        return START_UNSEEN;
    }
    if (kinds[id] == BEGINS_CAPTURE)
        captures++;
    else if (kinds[id] == LAUNCHES_GRAPH)
        gpu_kinds_note_graph();
    uint32_t launch = launch_ids_note(call->correlationId);
    kernel_bodies_begin_launch(launch);
    if (kinds[id] == LAUNCHES_KERNEL) {
        const char *name = call->context ? call->symbolName : NULL;
        launch_names_note(launch, name);
        gpu_modules_expect_launch(name);
    }

    bool is_recording = state_is_recording();
    gpu_work_note_launch(launch, is_recording);
    return is_recording || !starts_work(id) ? clock_now() : START_OUTSIDE_WINDOW;
}

static void leave_call(CUpti_CallbackId id, const CUpti_CallbackData *call, int64_t start)
{
    const CUresult *result = call->functionReturnValue;
    bool has_failed = result && *result != CUDA_SUCCESS;

    if (starts_work(id))
        devices_note_context(call->context);
    if (start == START_UNSEEN)
        return;
    uint32_t launch = launch_ids_of(call->correlationId);
    kernel_bodies_end_launch(launch);
    gpu_gate_leave();
    if (!starts_work(id)) {
        bool has_begun = kinds[id] == BEGINS_CAPTURE && !has_failed;
        bool has_ended = kinds[id] == ENDS_CAPTURE && captures > 0; /* also with an error */
        if (has_ended || (kinds[id] == BEGINS_CAPTURE && has_failed))
            captures--;
        if (!has_begun && !has_ended)
            return;
    }
    if (start != START_OUTSIDE_WINDOW)
        host_launch(id, launch, start, has_failed);
}

static void on_call(CUpti_CallbackId id, const CUpti_CallbackData *call)
{
    if (call->callbackSite == CUPTI_API_ENTER)
        *call->correlationData = (uint64_t)enter_call(id, call);
    else
        leave_call(id, call, (int64_t)*call->correlationData);
}

static void on_resource(CUpti_CallbackId id, const CUpti_ResourceData *resource)
{
    switch (id) {
    case CUPTI_CBID_RESOURCE_CONTEXT_CREATED:
        devices_note_context(resource->context);
        note_context();
        break;
    case CUPTI_CBID_RESOURCE_MODULE_LOADED:
    case CUPTI_CBID_RESOURCE_MODULE_PROFILED:
        gpu_modules_note(id, resource->resourceDescriptor);
        break;
    case CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING: launch_names_note_unload(); break;
    default:
        gpu_kinds_note_graph();
        gpu_graphs_note(id, resource->resourceDescriptor);
        break;
    }
}

static void on_callback(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                        const void *data)
{
    (void)unused;
    if (domain == CUPTI_CB_DOMAIN_DRIVER_API && id < MAX_CALLBACK_ID)
        on_call(id, data);
    else if (domain == CUPTI_CB_DOMAIN_RESOURCE)
        on_resource(id, data);
}

static void name_calls(void)
{
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++) {
        struct record_head head = {.type = RECORD_API_NAME, .id = id};
        const char *name = NULL;
        if (cupti.GetCallbackName(CUPTI_CB_DOMAIN_DRIVER_API, id, &name) != CUPTI_SUCCESS || !name)
            continue;
        kinds[id] = kind_of(name);
        if (kinds[id] != IGNORED)
            stream_add_shared(STREAM_NAMES, &head, sizeof head, name);
    }
}

CUptiResult gpu_calls_subscribe(CUpti_SubscriberHandle *subscriber, void (*on_context)(void))
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    note_context = on_context;
    captures = 0;
    gpu_gate_forget_threads();
    CUptiResult result = cupti.Subscribe(subscriber, on_callback, NULL);
    if (result != CUPTI_SUCCESS)
        return result;
    gpu_modules_watch(*subscriber);
    gpu_graphs_watch(*subscriber);
    cupti.EnableCallback(true, *subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    cupti.EnableCallback(true, *subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                         CUPTI_CBID_RESOURCE_MODULE_UNLOAD_STARTING);
    pthread_once(&once, name_calls);
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++)
        if (kinds[id] == BEGINS_CAPTURE || kinds[id] == ENDS_CAPTURE)
            cupti.EnableCallback(true, *subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
    return result;
}

void gpu_calls_watch_launches(CUpti_SubscriberHandle subscriber, bool is_on)
{
    watches_launches = is_on;
    for (CUpti_CallbackId id = 1; id < MAX_CALLBACK_ID; id++)
        if (starts_work(id))
            cupti.EnableCallback(is_on, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

void gpu_calls_note_capture(bool begins)
{
    hooked_captures += begins ? 1 : -(hooked_captures > 0);
}

bool gpu_calls_have_capture(void)
{
    return captures > 0 || hooked_captures > 0;
}
