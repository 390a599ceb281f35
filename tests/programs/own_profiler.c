/* A job that uses CUPTI itself, as torch.profiler does. It prints how many kernels it saw in its
 * last three steps. STEPS come before those, and with BY_DLSYM it looks CUPTI's functions up. */
#include <cupti_activity.h>
#include <cupti_driver_cbid.h>

#include "two_layers.h"

enum { BUFFER_SIZE = 1 << 16 };

static int launches, kernels;

static void *look_up(const char *name, void *linked)
{
    return getenv("BY_DLSYM") ? dlsym(dlopen("libcupti.so.13", RTLD_NOW), name) : linked;
}

#define CUPTI(name) ((__typeof__(name) *)look_up(#name, name))

static void count_launch(void *unused, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                         const void *data)
{
    (void)unused, (void)domain, (void)id;
    launches += ((const CUpti_CallbackData *)data)->callbackSite == CUPTI_API_EXIT;
}

static void lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
    *bytes = malloc(BUFFER_SIZE);
    *size = BUFFER_SIZE;
    *most_records = 0;
}

static void count_kernels(CUcontext context, uint32_t stream, uint8_t *bytes, size_t size,
                          size_t used)
{
    (void)context, (void)stream, (void)size;
    for (CUpti_Activity *record = NULL; !cuptiActivityGetNextRecord(bytes, used, &record);)
        kernels++;
    free(bytes);
}

static void profiles(void)
{
    CUpti_SubscriberHandle subscriber;

    train(standin_number("STEPS", 0));
    EXPECT(!CUPTI(cuptiSubscribe)(&subscriber, count_launch, NULL));
    EXPECT(!CUPTI(cuptiEnableCallback)(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API,
                                       CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel));
    EXPECT(!CUPTI(cuptiActivityRegisterCallbacks)(lend, count_kernels));
    EXPECT(!CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL));
    train(3);
    nvtxauto_flush();
    cudaDeviceSynchronize();
    EXPECT(!CUPTI(cuptiActivityFlushAll)(0));
    EXPECT(!CUPTI(cuptiUnsubscribe)(subscriber));
    printf("%d launches, %d kernels\n", launches, kernels);
}

static void starts_the_driver_first(void)
{
    cuInit(0);
    profiles();
}

SCENARIOS(SCENARIO(profiles), SCENARIO(starts_the_driver_first))
