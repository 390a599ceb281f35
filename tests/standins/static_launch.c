#include <cuda_runtime_api.h>

#include "standin.h"

void standin_launch(const char *name)
{
    const dim3 one = {1, 1, 1};
    cudaKernel_t kernel;

    cudaLibraryGetKernel(&kernel, NULL, name);
    cudaLaunchKernel(kernel, one, one, NULL, 0, NULL);
}
