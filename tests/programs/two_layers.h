/* A job with marked steps and layers, whose GPU times tests/process/recordings.py knows. */
#pragma once

#include <cuda.h>

#include "gpu_work.h"
#include "include/nvtxauto.h"
#include "scenario.h"
#include "standin.h"

static inline void both_layers(void)
{
    nvtxauto_layer_begin("first");
    EXPECT(!gemm(64));
    nvtxauto_layer_end();
    nvtxauto_layer_begin("second");
    EXPECT(!launch("relu"));
    EXPECT(!launch("long_20000ns"));
    nvtxauto_layer_end();
}

static inline void train(long long steps)
{
    for (long long step = 0; step < steps; step++) {
        nvtxauto_step();
        both_layers();
    }
}

static inline void say(const char *line)
{
    puts(line);
    fflush(stdout);
}

static inline void await_input(void)
{
    say("ready");
    getchar();
}
