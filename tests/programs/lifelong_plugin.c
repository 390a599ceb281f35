/* As a later preload, it starts before libnvtxauto.so and ends after it. */
#include "gpu_work.h"

__attribute__((constructor)) static void begin(void)
{
    launch("before");
}

__attribute__((destructor)) static void end(void)
{
    launch("after");
}
