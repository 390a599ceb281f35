/* PM sampling of one metric on one GPU, by one thread. */
#include <cupti_pmsampling.h>
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_target.h>
#include <sys/param.h>

#include "cupti_standin.h"

static struct {
    int64_t interval, decoded_until, stopped_at;
} sampling;

/* What a counter data image holds: samples that follow one another. */
struct image {
    int64_t start;
    size_t count;
    double percents[];
};

#define FUNCTION(name, parameters, ...)                                                            \
    CUptiResult cupti##name(CUpti_##parameters##_Params *p)                                        \
    {                                                                                              \
        if (p->structSize != CUpti_##parameters##_Params_STRUCT_SIZE)                              \
            return CUPTI_ERROR_INVALID_PARAMETER;                                                  \
        __VA_ARGS__;                                                                               \
        return CUPTI_SUCCESS;                                                                      \
    }

FUNCTION(ProfilerInitialize, Profiler_Initialize)
FUNCTION(DeviceGetChipName, Device_GetChipName, p->pChipName = "GH100")
FUNCTION(ProfilerHostInitialize, Profiler_Host_Initialize, p->pHostObject = (void *)&sampling)
FUNCTION(ProfilerHostDeinitialize, Profiler_Host_Deinitialize)
FUNCTION(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics)
FUNCTION(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize, p->configImageSize = 1)
FUNCTION(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage)
FUNCTION(PmSamplingGetCounterAvailability, PmSampling_GetCounterAvailability,
         p->counterAvailabilityImageSize = 1)
FUNCTION(PmSamplingDisable, PmSampling_Disable)
FUNCTION(PmSamplingStart, PmSampling_Start, sampling.decoded_until = gpu_now(),
         sampling.stopped_at = INT64_MAX)
FUNCTION(PmSamplingStop, PmSampling_Stop, sampling.stopped_at = gpu_now())
FUNCTION(PmSamplingGetCounterDataSize, PmSampling_GetCounterDataSize,
         p->counterDataSize = sizeof(struct image) + p->maxSamples * sizeof(double))
FUNCTION(PmSamplingCounterDataImageInitialize, PmSampling_CounterDataImage_Initialize,
         ((struct image *)p->pCounterData)->count = 0)
FUNCTION(PmSamplingGetCounterDataInfo, PmSampling_GetCounterDataInfo,
         p->numCompletedSamples = ((const struct image *)p->pCounterDataImage)->count)
FUNCTION(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues,
         *p->pMetricValues = ((const struct image *)p->pCounterDataImage)->percents[p->rangeIndex])

CUptiResult cuptiPmSamplingEnable(CUpti_PmSampling_Enable_Params *p)
{
    p->pPmSamplingObject = (void *)&sampling;
    return standin_number("STANDIN_PM_ERROR", CUPTI_SUCCESS);
}

/* As in the real ones: version 24, of CUDA 12.6, takes only the size that it was built with. */
CUptiResult cuptiPmSamplingSetConfig(CUpti_PmSampling_SetConfig_Params *p)
{
    size_t size = standin_number("STANDIN_CUPTI_VERSION", 0) == 24
                      ? CUPTI_PROFILER_STRUCT_SIZE(CUpti_PmSampling_SetConfig_Params, triggerMode)
                      : CUpti_PmSampling_SetConfig_Params_STRUCT_SIZE;

    sampling.interval = (int64_t)p->samplingInterval;
    return p->structSize == size ? CUPTI_SUCCESS : CUPTI_ERROR_INVALID_PARAMETER;
}

CUptiResult cuptiPmSamplingDecodeData(CUpti_PmSampling_DecodeData_Params *p)
{
    struct image *image = (struct image *)p->pCounterDataImage;
    size_t room = (p->counterDataImageSize - sizeof *image) / sizeof(double);
    int64_t now = gpu_now(), *at = &sampling.decoded_until;
    size_t due = (MIN(now, sampling.stopped_at) - *at) / sampling.interval;

    *image = (struct image){*at, MIN(due, room)};
    for (size_t i = 0; i < image->count; i++, *at += sampling.interval)
        image->percents[i] = gpu_tensor_percent(*at, *at + sampling.interval);
    p->decodeStopReason = due > room ? CUPTI_PM_SAMPLING_DECODE_STOP_REASON_COUNTER_DATA_FULL
                                     : CUPTI_PM_SAMPLING_DECODE_STOP_REASON_END_OF_RECORDS;
    return CUPTI_SUCCESS;
}

CUptiResult
cuptiPmSamplingCounterDataGetSampleInfo(CUpti_PmSampling_CounterData_GetSampleInfo_Params *p)
{
    const struct image *image = (const struct image *)p->pCounterDataImage;

    p->startTimestamp = activity_time(image->start) + p->sampleIndex * sampling.interval;
    p->endTimestamp = p->startTimestamp + sampling.interval;
    return CUPTI_SUCCESS;
}
