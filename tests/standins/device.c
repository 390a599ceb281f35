/* Part of libcuda.so.1: every device is an H100, but for STANDIN_GPU, its name, and
 * STANDIN_ARCHITECTURE. */
#include <cuda.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "gpu.h"
#include "standin.h"

static _Thread_local CUdevice current_device;

void standin_set_device(int device)
{
    current_device = device;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    *device = current_device;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *count)
{
    *count = 2;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    if (gpu_has_shut_down)
        return CUDA_ERROR_DEINITIALIZED;
    snprintf(name, len, "%s", getenv("STANDIN_GPU") ?: "NVIDIA H100 80GB HBM3");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    int architecture = (int)standin_number("STANDIN_ARCHITECTURE", 90);

    switch (attrib) {
    case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *pi = 132; return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *pi = architecture / 10; return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *pi = architecture % 10; return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_CLOCK_RATE: *pi = 1980000; return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE: *pi = 2619000; return CUDA_SUCCESS;
    case CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH: *pi = 5120; return CUDA_SUCCESS;
    default: return CUDA_ERROR_INVALID_VALUE;
    }
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    int64_t words[] = {standin_number("STANDIN_UUID", getpid()), dev};

    memcpy(uuid->bytes, words, sizeof words);
    return CUDA_SUCCESS;
}
