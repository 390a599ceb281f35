// Every way to launch a kernel. Exits 1 if a result or the runtime's error is not as it should be.
#include <cstdio>
#include <cstdlib>
#include <cuda.h>
#include <string>

#define EXPECT(condition)                                                                          \
    if (!(condition))                                                                              \
    std::fprintf(stderr, "line %d: %s\n", __LINE__, #condition), std::exit(1)

__device__ int total;

#define KERNEL(name)                                                                               \
    __global__ void name()                                                                         \
    {                                                                                              \
        atomicAdd(&total, 1);                                                                      \
    }
KERNEL(by_chevrons)
KERNEL(by_function)
KERNEL(by_config)
KERNEL(cooperative)
KERNEL(captured)
KERNEL(after_an_error)

static void launch_from_modules()
{
    for (int round = 0; round < 4; round++) { // an unloaded module's handles get reused
        std::string name = "loaded_" + std::to_string(round);
        std::string ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry " + name +
                          "() { ret; }";
        CUmodule module;
        CUfunction function;
        EXPECT(!cuModuleLoadData(&module, ptx.c_str()));
        EXPECT(!cuModuleGetFunction(&function, module, name.c_str()));
        EXPECT(!cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, nullptr, nullptr));
        EXPECT(!cudaDeviceSynchronize());
        EXPECT(!cuModuleUnload(module));
    }
}

static void launch_from_graph()
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t instance;

    EXPECT(!cudaStreamCreate(&stream));
    EXPECT(!cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    captured<<<1, 1, 0, stream>>>(); // its first launch, so its name is asked for during capture
    EXPECT(!cudaStreamEndCapture(stream, &graph));
    EXPECT(!cudaGraphInstantiate(&instance, graph));
    EXPECT(!cudaGraphLaunch(instance, stream));
    EXPECT(!cuGraphLaunch(instance, stream));
}

int main()
{
    cudaLaunchConfig_t config = {dim3(1), dim3(1)};
    int launched = 0;

    by_chevrons<<<1, 1>>>();
    EXPECT(!cudaLaunchKernel((void *)by_function, 1, 1, nullptr));
    EXPECT(!cudaLaunchKernelEx(&config, by_config));
    EXPECT(!cudaLaunchCooperativeKernel((void *)cooperative, 1, 1, nullptr));
    launch_from_graph();
    launch_from_modules();

    EXPECT(cudaSetDevice(-1) == cudaErrorInvalidDevice);
    after_an_error<<<1, 1>>>();
    EXPECT(cudaGetLastError() == cudaErrorInvalidDevice);

    EXPECT(!cudaDeviceSynchronize());
    EXPECT(!cudaMemcpyFromSymbol(&launched, total, sizeof launched));
    EXPECT(launched == 7);
}
