/* A job that loads cubins and launches their kernels. Its arguments say what it does:
 *
 *   load=MODULE,FILE               its bytes are freed at once
 *   image=MODULE,FILE              the same, from a plain cubin that the hooks see
 *   file=MODULE,FILE               the same, by its path
 *   library=FILE                   the hooks see its `image` being loaded
 *   close                          that library goes
 *   launch=MODULE,REGISTERS,NAME[,NAME IN ITS RECORD]
 *   unload
 *   capture, replay                what is launched between them runs as a graph
 *   step, wait, sleep
 */
#include <cuda.h>
#include <dlfcn.h>
#include <unistd.h>

#include "gpu.h"
#include "gpu_work.h"
#include "include/nvtxauto.h"
#include "scenario.h"

static void load(const char *way, uint32_t module, const char *path)
{
    CUmodule handle;
    FILE *file = fopen(path, "rb");

    EXPECT(file && fseek(file, 0, SEEK_END) == 0);
    size_t size = (size_t)ftell(file);
    char *cubin = calloc(size + 1, 1); /* PTX is a string */
    EXPECT(cubin && fseek(file, 0, SEEK_SET) == 0 && fread(cubin, 1, size, file) == size);
    fclose(file);
    gpu_load_module(module, cubin, size);
    if (strcmp(way, "load") != 0)
        EXPECT(!(*way == 'i' ? cuModuleLoadData(&handle, cubin) : cuModuleLoad(&handle, path)));
    explicit_bzero(cubin, size);
    free(cubin);
}

static void *load_library(const char *path)
{
    CUmodule handle;
    void *library = dlopen(path, RTLD_NOW);

    EXPECT(library && !cuModuleLoadData(&handle, dlsym(library, "image")));
    return library;
}

static uint32_t take_number(char **words)
{
    return (uint32_t)strtoul(strsep(words, ","), NULL, 10);
}

static void launch_from(char *words)
{
    struct gpu_work work = {.kind = CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL};

    work.module = take_number(&words);
    work.registers = take_number(&words);
    work.name = strsep(&words, ",");
    work.stale_name = words;
    gpu_submit(CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel, work, CUDA_SUCCESS);
}

static void replay(void)
{
    CUgraph graph;
    CUgraphExec executable;

    EXPECT(!cuStreamEndCapture(NULL, &graph) && !cuGraphInstantiate(&executable, graph, 0) &&
           !cuGraphLaunch(executable, NULL));
}

int main(int argc, char **argv)
{
    void *library = NULL;

    EXPECT(!cuInit(0) && !launch("start"));
    for (char **word = argv + 1; word < argv + argc; word++) {
        const char *verb = strsep(word, "=");
        if (strstr("load image file", verb)) {
            uint32_t module = take_number(word);
            load(verb, module, *word);
        } else if (strcmp(verb, "library") == 0) {
            library = load_library(*word);
        } else if (strcmp(verb, "close") == 0) {
            EXPECT(library && !dlclose(library));
        } else if (strcmp(verb, "unload") == 0) {
            gpu_unload_module();
        } else if (strcmp(verb, "launch") == 0) {
            launch_from(*word);
        } else if (strcmp(verb, "capture") == 0) {
            EXPECT(!cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL));
        } else if (strcmp(verb, "replay") == 0) {
            replay();
        } else if (strcmp(verb, "sleep") == 0) {
            sleep(2);
        } else if (strcmp(verb, "wait") == 0) {
            EXPECT(!cudaDeviceSynchronize());
        } else {
            nvtxauto_step();
            EXPECT(!launch("start"));
        }
    }
    return cudaDeviceSynchronize();
}
