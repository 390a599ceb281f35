/* Ordinary calls, through linked symbols, into the stand-ins. */
#include <cuda.h>
#include <dlfcn.h>
#include <nccl.h>
#include <pthread.h>
#include <unistd.h>

#include "gpu_work.h"
#include "scenario.h"
#include "standin.h"

/* What nvcc makes of <<<>>>, and of a launch with a per-thread default stream. */
cudaError_t __cudaLaunchKernel(cudaKernel_t, dim3, dim3, void **, size_t, cudaStream_t); // NOLINT
__typeof__(cudaLaunchKernel) cudaLaunchKernel_ptsz;

static void one_gemm(void)
{
    EXPECT(gemm(1024) == CUBLAS_STATUS_SUCCESS);
}

static void gemm_and_kernels(void)
{
    gemm(1024);
    launch("_ZN2at6native29vectorized_elementwise_kernelILi4ENS0_"
           "11FillFunctorIfEESt5arrayIPcLm1EEEEviT0_T1_");
    gemm(512);
    launch("relu");
}

static void gemm_after_chdir(void)
{
    EXPECT(chdir("/") == 0);
    gemm(1024);
}

static void math_modes(void)
{
    const int modes[] = {CUBLAS_TF32_TENSOR_OP_MATH, CUBLAS_DEFAULT_MATH, CUBLAS_PEDANTIC_MATH,
                         CUBLAS_TF32_TENSOR_OP_MATH |
                             CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION};
    cublasHandle_t handle;

    cublasCreate(&handle);
    for (size_t i = 0; i < sizeof modes / sizeof *modes; i++) {
        cublasSetMathMode(handle, modes[i]);
        gemm_with(handle, 1);
    }
}

static void launch_forms(void)
{
    const dim3 grid = {1, 2, 3}, block = {4, 5, 6};
    CUfunction function;

    launch("plain");
    cudaLaunchKernel_ptsz(kernel_called("per_thread"), grid, block, NULL, 7, NULL);
    __cudaLaunchKernel(kernel_called("chevrons"), grid, block, NULL, 7, NULL);
    cudaGraphLaunch(NULL, NULL);
    cuModuleGetFunction(&function, NULL, "driver_function");
    cuLaunchKernel(function, 1, 2, 3, 4, 5, 6, 7, NULL, NULL, NULL);
    cuLaunchKernelEx(NULL, (CUfunction)kernel_called("driver_kernel"), NULL, NULL);
}

static void launch_forms_twice(void)
{
    launch_forms();
    launch_forms();
}

static void reused_handle(void)
{
    CUfunction first, second;

    cuModuleGetFunction(&first, NULL, "first");
    cuLaunchKernelEx(NULL, first, NULL, NULL);
    cuModuleUnload(NULL);
    cuModuleGetFunction(&second, NULL, "second");
    cuLaunchKernelEx(NULL, second, NULL, NULL);
    EXPECT(first == second);
}

static void runtime_errors(void)
{
    CUfunction unnamed_by_runtime;

    cuModuleGetFunction(&unnamed_by_runtime, NULL, "odd_handle");
    EXPECT(!cudaLaunchKernel(unnamed_by_runtime, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL));
    EXPECT(cudaGetLastError() == cudaSuccess);

    cudaSetDevice(-1);
    cuModuleGetFunction(&unnamed_by_runtime, NULL, "new_handle");
    EXPECT(!cudaLaunchKernel(unnamed_by_runtime, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL));
    launch("after_an_error");
    EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);
}

static void collectives(void)
{
    ncclComm_t communicator = (ncclComm_t) "any";

    ncclAllReduce(NULL, NULL, 1000, ncclBfloat16, ncclSum, communicator, NULL);
    ncclAllGather(NULL, NULL, 1000, ncclFloat32, communicator, NULL);
    ncclGroupStart();
    ncclSend(NULL, 10, ncclInt64, 3, communicator, NULL);
    ncclGroupEnd();
}

static void arguments_and_errno(void)
{
    cublasHandle_t handle;

    cublasCreate(&handle);
    for (int round = 0; round < 3; round++) { /* the first call starts the library */
        errno = EDOM;
        cublasStatus_t status = cublasSgemm(handle, 1, 2, -3, 4, 5, (float *)0x6, (float *)0x7, 8,
                                            (float *)0x9, 10, (float *)0xb, (float *)0xc, 13);
        EXPECT(status == CUBLAS_STATUS_INVALID_VALUE && errno == ERANGE);
    }
}

/* The stand-in driver itself leaves dlerror alone. */
static void no_dlerror(void)
{
    cuGraphLaunch(NULL, NULL);
    EXPECT(dlerror() == NULL);
}

static void waiting_dlerror(void)
{
    EXPECT(dlopen("nonesuch", RTLD_LAZY) == NULL);
    cuGraphLaunch(NULL, NULL);
    EXPECT(strstr(dlerror() ?: "", "nonesuch") != NULL);
}

static void *work_as(void *name)
{
    pthread_setname_np(pthread_self(), name);
    for (int i = 0; i < 50; i++)
        gemm(1 + i % 5);
    return NULL;
}

static void threads(void)
{
    char *names[] = {"loader/0", "loader/1", "trainer", "trainer"};
    pthread_t started[4];

    for (int i = 0; i < 4; i++)
        EXPECT(pthread_create(&started[i], NULL, work_as, names[i]) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(started[i], NULL);
}

static void ever_new_shapes(void)
{
    for (int m = 1; m <= 20000; m++)
        gemm(m);
}

SCENARIOS(SCENARIO(one_gemm), SCENARIO(gemm_and_kernels), SCENARIO(gemm_after_chdir),
          SCENARIO(math_modes), SCENARIO(launch_forms), SCENARIO(launch_forms_twice),
          SCENARIO(reused_handle), SCENARIO(runtime_errors), SCENARIO(collectives),
          SCENARIO(arguments_and_errno), SCENARIO(no_dlerror), SCENARIO(waiting_dlerror),
          SCENARIO(threads), SCENARIO(ever_new_shapes))
