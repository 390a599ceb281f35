/* Trains a model on libraries that do nothing. For each line of stdin it prints one figure.
 *
 *     calls cublas|cublaslt|cudnn
 *
 *     steps STEPS LAUNCHES THREADS   CPU ns of a step, with so many launches beside each main call
 *     shapes STEPS LAUNCHES          resident kB afterwards; each step has a new batch size
 *     dlsym COUNT                    CPU ns of one
 */
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../programs/resident.h"
#include "layers.h"

enum { LAYERS = 48, MAX_THREADS = 64, TENSOR_BYTES = 512, WARM_UP = 8 };

/* Each thread trains its own. */
static struct model {
    struct layer layers[LAYERS];
    pthread_t thread;
    double step_ns;
} models[MAX_THREADS];

static const struct layer_kind *kind;
static long steps, launches;

static double cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void build(struct model *model)
{
    char *next = malloc((size_t)(4 * LAYERS + 2) * TENSOR_BYTES);
    struct layer before = {.outputs = 64, .y = next, .dy = next += TENSOR_BYTES};

    for (int i = 0; i < LAYERS; i++) {
        struct layer *layer = &model->layers[i];
        *layer = (struct layer){before.outputs, 64 << i % 4, 32, .x = before.y, .dx = before.dy};
        layer->w = next += TENSOR_BYTES;
        layer->dw = next += TENSOR_BYTES;
        layer->y = next += TENSOR_BYTES;
        layer->dy = next += TENSOR_BYTES;
        if (kind->prepare)
            kind->prepare(layer);
        before = *layer;
    }
}

static void launch(const char *name)
{
    cudaLaunchKernel(name, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL);
}

static void run(struct layer *layer, enum direction direction)
{
    static const char *const kernels[DIRECTIONS][4] = {
        {"batch_norm", "relu", "dropout", "residual"},
        {"batch_norm_backward", "relu_backward", "dropout_backward", "residual_backward"},
        {"sum_functor", "CUDAFunctor_add", "scale", "accumulate"}};

    kind->run(layer, direction);
    for (long i = 0; i < launches; i++)
        launch(kernels[direction][i % 4]);
}

static void step(struct model *model)
{
    for (int i = 0; i < LAYERS; i++)
        run(&model->layers[i], FORWARD);
    for (int i = LAYERS - 1; i >= 0; i--) {
        run(&model->layers[i], DATA_GRADIENT);
        run(&model->layers[i], WEIGHT_GRADIENT);
    }
    launch("multi_tensor_apply");
}

static void *train(void *given)
{
    struct model *model = given;

    if (!model->layers->w)
        build(model);
    for (int i = 0; i < WARM_UP; i++)
        step(model);
    double start = cpu_ns();
    for (long i = 0; i < steps; i++)
        step(model);
    model->step_ns = (cpu_ns() - start) / (double)steps;
    return NULL;
}

static double time_steps(long threads)
{
    for (long i = 1; i < threads; i++)
        pthread_create(&models[i].thread, NULL, train, &models[i]);
    train(models);

    double sum = models->step_ns;
    for (long i = 1; i < threads; i++) {
        pthread_join(models[i].thread, NULL);
        sum += models[i].step_ns;
    }
    return sum / (double)threads;
}

static double train_on_new_shapes(void)
{
    if (!models->layers->w)
        build(models);
    for (long i = 0; i < steps; i++) {
        for (int layer = 0; layer < LAYERS; layer++)
            models->layers[layer].batch++;
        step(models);
    }
    return (double)resident_kb();
}

static double time_dlsym(void)
{
    double start = cpu_ns();

    for (long i = 0; i < steps; i++)
        if (!dlsym(RTLD_DEFAULT, "malloc"))
            abort();
    return (cpu_ns() - start) / (double)steps;
}

int main(int argc, char **argv)
{
    kind = argc == 2 ? layer_kind_called(argv[1]) : NULL;
    for (char line[80], *rest; kind && fgets(line, sizeof line, stdin); fflush(stdout)) {
        steps = strtol(line + strcspn(line, " "), &rest, 10);
        launches = strtol(rest, &rest, 10);
        long threads = strtol(rest, NULL, 10);
        if (threads > MAX_THREADS)
            return EXIT_FAILURE;
        printf("%.2f\n", threads    ? time_steps(threads)
                         : launches ? train_on_new_shapes()
                                    : time_dlsym());
    }
    return kind ? EXIT_SUCCESS : EXIT_FAILURE;
}
