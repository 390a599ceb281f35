/* Short ways to make a GEMM and a launch. */
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

static inline cublasStatus_t gemm_with(cublasHandle_t handle, int m)
{
    return cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_T, m, 128, 8, NULL, NULL, m, NULL, 128, NULL,
                       NULL, m);
}

static inline cublasStatus_t gemm(int m)
{
    static _Thread_local cublasHandle_t handle;

    if (!handle)
        cublasCreate(&handle);
    return gemm_with(handle, m);
}

static inline cudaKernel_t kernel_called(const char *name)
{
    cudaKernel_t kernel;

    cudaLibraryGetKernel(&kernel, NULL, name);
    return kernel;
}

static inline cudaError_t launch(const char *name)
{
    return cudaLaunchKernel(kernel_called(name), (dim3){1, 2, 3}, (dim3){4, 5, 6}, NULL, 7, NULL);
}
