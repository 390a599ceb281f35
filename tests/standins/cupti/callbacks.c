/* Callbacks, for one subscriber at a time. */
#include <stdatomic.h>

#include "cupti_standin.h"

enum { MAX_ID = 1024 };

static _Atomic CUpti_CallbackFunc subscribed;
static void *subscribers_data;
static atomic_bool is_enabled[CUPTI_CB_DOMAIN_SIZE][MAX_ID];

static void call_back(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data)
{
    CUpti_CallbackFunc callback = subscribed;

    if (callback && is_enabled[domain][id])
        callback(subscribers_data, domain, id, data);
}

__attribute__((constructor)) static void attach(void)
{
    static const struct gpu_tool tool = {call_back, activity_record};

    gpu_attach(&tool);
}

CUptiResult cuptiSubscribe(CUpti_SubscriberHandle *subscriber, CUpti_CallbackFunc callback,
                           void *userdata)
{
    if (!atomic_compare_exchange_strong(&subscribed, &(CUpti_CallbackFunc){NULL}, callback))
        return CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED;
    gpu_has_cupti = true;
    subscribers_data = userdata;
    *subscriber = (CUpti_SubscriberHandle)&subscribed;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiUnsubscribe(CUpti_SubscriberHandle subscriber)
{
    if (!subscriber)
        return CUPTI_ERROR_INVALID_PARAMETER;
    for (int domain = 0; domain < CUPTI_CB_DOMAIN_SIZE; domain++)
        for (int id = 0; id < MAX_ID; id++)
            is_enabled[domain][id] = false;
    subscribed = NULL;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiEnableCallback(uint32_t enable, CUpti_SubscriberHandle subscriber,
                                CUpti_CallbackDomain domain, CUpti_CallbackId cbid)
{
    if (!subscribed || !subscriber || cbid >= MAX_ID)
        return CUPTI_ERROR_INVALID_PARAMETER;
    if (domain == CUPTI_CB_DOMAIN_RESOURCE && cbid == CUPTI_CBID_RESOURCE_MODULE_PROFILED &&
        getenv("STANDIN_TELL_MODULES"))
        puts("modules are asked for");
    is_enabled[domain][cbid] = enable;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiFinalize(void)
{
    gpu_finalize();
    activity_reset();
    return cuptiUnsubscribe((CUpti_SubscriberHandle)&subscribed);
}

#define NAMED(api) [CUPTI_DRIVER_TRACE_CBID_##api] = #api

CUptiResult cuptiGetCallbackName(CUpti_CallbackDomain domain, uint32_t cbid, const char **name)
{
    static const char *const names[MAX_ID] = {
        NAMED(cuInit),
        NAMED(cuLaunchKernel),
        NAMED(cuLaunchKernel_ptsz),
        NAMED(cuLaunchKernelEx),
        NAMED(cuGraphLaunch),
        NAMED(cuMemcpyDtoH_v2),
        NAMED(cuMemcpyDtoHAsync_v2),
        NAMED(cuMemsetD8_v2),
        NAMED(cuStreamBeginCapture),
        NAMED(cuStreamBeginCapture_v2),
        [GPU_RECAPTURE_ID] = "cuStreamBeginRecaptureToGraph",
        NAMED(cuStreamEndCapture),
    };

    *name = domain == CUPTI_CB_DOMAIN_DRIVER_API && cbid < MAX_ID ? names[cbid] : NULL;
    return *name ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetDeviceId(CUcontext context, uint32_t *deviceId)
{
    *deviceId = 0;
    return context == GPU_CONTEXT ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_CONTEXT;
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t *nodeId)
{
    *nodeId = (uintptr_t)node;
    return node ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiGetResultString(CUptiResult result, const char **str)
{
    *str = result == CUPTI_ERROR_NOT_INITIALIZED ? "CUPTI_ERROR_NOT_INITIALIZED"
                                                 : "CUPTI_ERROR_UNKNOWN";
    return CUPTI_SUCCESS;
}

CUptiResult cuptiGetVersion(uint32_t *version)
{
    *version = standin_number("STANDIN_CUPTI_VERSION", 130001);
    return CUPTI_SUCCESS;
}
