/* A job on other majors' stand-ins. It is linked once to older ones and once to later ones. */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>

#include "scenario.h"

typedef double changed_function(double value);
changed_function cublasSgemm_v2, cudnnConvolutionForward;

static void launch_with(void *runtime, const char *name)
{
    __typeof__(cudaLibraryGetKernel) *get_kernel = dlsym(runtime, "cudaLibraryGetKernel");
    __typeof__(cudaLaunchKernel) *launch = dlsym(runtime, "cudaLaunchKernel");
    cudaKernel_t kernel;

    get_kernel(&kernel, NULL, name);
    EXPECT(launch(kernel, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL) == cudaSuccess);
}

static void linked(void)
{
    cudaKernel_t kernel;

    EXPECT(cublasSgemm_v2(1) == 2 && cudnnConvolutionForward(3) == 4);
    cudaLibraryGetKernel(&kernel, NULL, "own");
    EXPECT(!cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL));
}

static void by_dlsym(void)
{
    EXPECT(((changed_function *)dlsym(RTLD_DEFAULT, "cublasSgemm_v2"))(1) == 2);
    EXPECT(((changed_function *)dlsym(RTLD_DEFAULT, "cudnnConvolutionForward"))(3) == 4);
    launch_with(RTLD_DEFAULT, "own");
}

static void *load_and_call(void *library)
{
    EXPECT(dlopen(library, RTLD_LAZY) != NULL);
    linked();
    return NULL;
}

static void on_threads_that_load_more(void)
{
    char *libraries[] = {"libnccl.so.2", "libcudart.so.13", "libcudnn.so.9", "libcublas.so.13"};
    pthread_t threads[sizeof libraries / sizeof *libraries];

    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        EXPECT(!pthread_create(&threads[i], NULL, load_and_call, libraries[i]));
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++)
        pthread_join(threads[i], NULL);
}

static void loaded_late(void)
{
    linked();
    void *library = dlopen("libcublasLt-older.so.11", RTLD_LAZY);
    EXPECT(((changed_function *)dlsym(library, "cublasLtMatmul"))(5) == 6);
}

/* As with CUDA 12.2 and 13, only the second can name kernels. */
static void two_runtimes(void)
{
    void *previous = dlopen("libcudart-previous.so.12", RTLD_LAZY);
    void *current = dlopen("libcudart.so.13", RTLD_LAZY);

    launch_with(previous, "from_12");
    launch_with(current, "from_13");
}

SCENARIOS(SCENARIO(linked), SCENARIO(by_dlsym), SCENARIO(on_threads_that_load_more),
          SCENARIO(loaded_late), SCENARIO(two_runtimes))
