/* A library that a job loads RTLD_LOCAL, as Python does its extensions. It is built several times,
 * against different stand-ins. */
#include <dlfcn.h>

#include "gpu_work.h"

int plugin_gemm(void);
int plugin_launch(void);
int plugin_finds(const char *name);

int plugin_gemm(void)
{
    return gemm(1) != CUBLAS_STATUS_SUCCESS;
}

int plugin_launch(void)
{
    return launch("from_plugin") != cudaSuccess;
}

int plugin_finds(const char *name)
{
    return dlsym(RTLD_DEFAULT, name) != NULL;
}
