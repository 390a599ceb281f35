/* A preload that gets one thing wrong in each of a few functions, for job.c to catch. */
#include <cuda.h>
#include <dlfcn.h>
#include <errno.h>

#define NEXT(name) ((__typeof__(name) *)dlsym(RTLD_NEXT, #name))

CUresult cuLaunchGrid(CUfunction f, int grid_width, int grid_height)
{
    return NEXT(cuLaunchGrid)(f, grid_height, grid_width);
}

CUresult cuMemcpyDtoH_v2(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount)
{
    return NEXT(cuMemcpyDtoH_v2)(dstHost, srcDevice, (unsigned)ByteCount);
}

CUresult cuLaunch(CUfunction f)
{
    NEXT(cuLaunch)(f);
    return CUDA_SUCCESS;
}

CUresult cuInit(unsigned Flags)
{
    errno = 0;
    return NEXT(cuInit)(Flags);
}

CUresult cuModuleUnload(CUmodule hmod)
{
    int saved_errno = errno;
    CUresult result = NEXT(cuModuleUnload)(hmod);

    errno = saved_errno;
    return result;
}

CUresult cuStreamSynchronize_ptsz(CUstream hStream)
{
    return NEXT(cuStreamSynchronize)(hStream);
}
