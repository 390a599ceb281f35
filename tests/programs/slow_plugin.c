/* Uses the GPU while it is being loaded, and so with the loader's lock held. */
#include <unistd.h>

#include "two_layers.h"

__attribute__((constructor)) static void warm_up(void)
{
    train(2);
    usleep(800000); /* past the recorder's first tick */
    nvtxauto_flush();
    train(2);
}
