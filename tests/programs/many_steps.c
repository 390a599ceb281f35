/* Trains two tiny layers on ever-changing batches, and prints its memory in kB after each tenth.
 *
 *     many_steps STEPS
 */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "resident.h"

enum { WIDTH = 16, LAYERS = 2, MAX_BATCH = 64 };

static void check(bool is_fine)
{
    if (!is_fine)
        exit(EXIT_FAILURE);
}

static float *matrix(void)
{
    void *values = NULL;

    check(cudaMalloc(&values, sizeof(float) * WIDTH * MAX_BATCH) == cudaSuccess);
    return values;
}

int main(int argc, char **argv)
{
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    float *weights[LAYERS], *values[LAYERS + 1] = {matrix()}, *gradient = matrix();
    const float one = 1, zero = 0;
    cublasHandle_t cublas;

    check(steps >= 10 && cublasCreate(&cublas) == CUBLAS_STATUS_SUCCESS);
    for (int i = 0; i < LAYERS; i++) {
        weights[i] = matrix();
        values[i + 1] = matrix();
    }
    for (long step = 1; step <= steps; step++) {
        int batch = 2 + (int)(step % (MAX_BATCH - 1));
        for (int i = 0; i < LAYERS; i++)
            check(!cublasSgemm(cublas, CUBLAS_OP_T, CUBLAS_OP_N, WIDTH, batch, WIDTH, &one,
                               weights[i], WIDTH, values[i], WIDTH, &zero, values[i + 1], WIDTH));
        check(!cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_T, WIDTH, WIDTH, batch, &one, values[1],
                           WIDTH, values[2], WIDTH, &zero, gradient, WIDTH));
        check(!cublasSaxpy(cublas, WIDTH * WIDTH, &one, gradient, 1, weights[1], 1));
        if (step % (steps / 10) == 0)
            printf("%ld\n", resident_kb());
    }
    check(cudaDeviceSynchronize() == cudaSuccess);
    return EXIT_SUCCESS;
}
