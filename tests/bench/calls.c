/* Trains a model on libraries that do nothing. For each line of stdin it prints one figure.
 *
 *     calls cublas|cublaslt|cudnn
 *
 *     steps STEPS LAUNCHES THREADS   CPU ns of a step, with so many launches beside each main call
 *     shapes STEPS LAUNCHES          resident kB afterwards; each step has a new batch size
 *     dlsym COUNT                    CPU ns of one
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../programs/resident.h"
#include "model.h"

enum { MAX_THREADS = 64, WARM_UP = 8 };

static struct trainer {
    struct model model;
    pthread_t thread;
    double step_ns;
} trainers[MAX_THREADS];

static const struct layer_kind *kind;
static long steps, launches;

static double cpu_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return 1e9 * (double)now.tv_sec + (double)now.tv_nsec;
}

static void *train(void *given)
{
    struct trainer *trainer = given;

    if (!trainer->model.kind)
        model_build(&trainer->model, kind);
    for (int i = 0; i < WARM_UP; i++)
        model_step(&trainer->model, launches);
    double start = cpu_ns();
    for (long i = 0; i < steps; i++)
        model_step(&trainer->model, launches);
    trainer->step_ns = (cpu_ns() - start) / (double)steps;
    return NULL;
}

static double time_steps(long threads)
{
    for (long i = 1; i < threads; i++)
        pthread_create(&trainers[i].thread, NULL, train, &trainers[i]);
    train(trainers);

    double sum = trainers->step_ns;
    for (long i = 1; i < threads; i++) {
        pthread_join(trainers[i].thread, NULL);
        sum += trainers[i].step_ns;
    }
    return sum / (double)threads;
}

static double train_on_new_shapes(void)
{
    struct model *model = &trainers->model;

    if (!model->kind)
        model_build(model, kind);
    for (long i = 0; i < steps; i++) {
        for (int layer = 0; layer < LAYERS; layer++)
            model->layers[layer].batch++;
        model_step(model, launches);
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
