/* Launches through the real runtime. With no driver each one fails, and leaves its error. */
#include <cuda_runtime_api.h>

#include "scenario.h"

static void show(cudaError_t returned)
{
    printf("%d %d\n", returned, cudaGetLastError());
}

static void launches(void)
{
    const dim3 one = {1, 1, 1};
    cudaLaunchConfig_t config = {.gridDim = one, .blockDim = one};
    int version = 0;

    cudaRuntimeGetVersion(&version);
    printf("runtime %d\n", version);
    show(cudaLaunchKernel(launches, one, one, NULL, 0, NULL));
    show(cudaLaunchCooperativeKernel(launches, one, one, NULL, 0, NULL));
    show(cudaLaunchKernelExC(&config, launches, NULL));
    show(cudaGraphLaunch(NULL, NULL));
}

SCENARIOS(SCENARIO(launches))
