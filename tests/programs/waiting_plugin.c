/* Its constructor, which holds the loader's lock, waits for a thread that uses the GPU. */
#include <cuda.h>
#include <nccl.h>

#include "threads.h"
#include "two_layers.h"

/* Some of these hooks have not been called before. */
static void work(void)
{
    train(2);
    ncclGroupStart();
    ncclAllReduce(NULL, NULL, 1, ncclFloat32, ncclSum, (ncclComm_t) "any", NULL);
    cuLaunchKernelEx(NULL, (CUfunction)kernel_called("awaited"), NULL, NULL);
}

__attribute__((constructor)) static void wait_for_thread(void)
{
    die_if_stuck();
    gemm(1); /* each runtime loads the driver at its first call, with us or without */
    launch("first");
    run_thread(work, ROOMY_STACK);
}
