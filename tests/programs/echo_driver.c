/* A driver that answers each look-up with its flags, so that a job can have any pointer from it. */
#include <cuda.h>

CUresult cuGetProcAddress_v2(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                             CUdriverProcAddressQueryResult *symbolStatus)
{
    (void)symbol, (void)cudaVersion, (void)symbolStatus;
    *pfn = (void *)flags; // NOLINT(performance-no-int-to-ptr)
    return CUDA_SUCCESS;
}
