/* A library whose one use of its runtime is a hooked function, reached by a tail call. */
#include <cuda_runtime_api.h>

cudaError_t plugin_launch(void);

cudaError_t plugin_launch(void)
{
    return cudaGraphLaunch(NULL, NULL);
}
