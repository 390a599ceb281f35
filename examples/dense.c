/* Trains a five-layer dense network with cuBLAS. It knows nothing of NVTX or of nvtxauto.
 *
 *     dense [STEPS]
 *
 * Matrices are column-major, with one sample in each column. A layer's weights are inputs by
 * outputs.
 */
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYERS = 5, BATCH = 128, THREADS = 256 };
static const int widths[LAYERS + 1] = {8, 1024, 1024, 512, 512, 1};
static const float learning_rate = 0.002f, one = 1, zero = 0;

/* values[i] = gate[i] > 0 ? values[i] : 0, which is both ReLU and its gradient. In PTX, so that a
 * C compiler is enough. */
#define GATE_KERNEL(name)                                                                          \
    ".visible .entry " name "(.param .u64 values, .param .u64 gate, .param .u32 count) {\n"        \
    "  .reg .pred %p; .reg .u32 %r<5>; .reg .u64 %a<3>; .reg .f32 %f;\n"                           \
    "  mov.u32 %r0, %ctaid.x; mov.u32 %r1, %ntid.x; mov.u32 %r2, %tid.x;\n"                        \
    "  mad.lo.u32 %r3, %r0, %r1, %r2; ld.param.u32 %r4, [count];\n"                                \
    "  setp.ge.u32 %p, %r3, %r4; @%p ret;\n"                                                       \
    "  ld.param.u64 %a0, [values]; ld.param.u64 %a1, [gate]; mul.wide.u32 %a2, %r3, 4;\n"          \
    "  add.u64 %a0, %a0, %a2; add.u64 %a1, %a1, %a2; ld.f32 %f, [%a1];\n"                          \
    "  setp.le.f32 %p, %f, 0f00000000; @%p st.f32 [%a0], 0f00000000;\n"                            \
    "  ret;\n}\n"

static const char ptx[] =
    ".version 7.0\n.target sm_75\n.address_size 64\n" GATE_KERNEL("relu") GATE_KERNEL("relu_grad");

static cublasHandle_t cublas;
static cudaKernel_t relu, relu_grad;
static float *weights[LAYERS], *weight_grads[LAYERS];
static float *activations[LAYERS + 1], *grads[LAYERS + 1], *targets;

#define CHECK(call) check((int)(call), #call)

static void check(int status, const char *call)
{
    if (status != 0) {
        fprintf(stderr, "dense: error %d from %s\n", status, call);
        exit(EXIT_FAILURE);
    }
}

/* On the GPU, filled evenly from -spread to spread. */
static float *random_matrix(int rows, int columns, float spread)
{
    size_t count = (size_t)rows * (size_t)columns;
    float *host = malloc(count * sizeof *host);
    void *device = NULL;

    CHECK(host == NULL);
    for (size_t i = 0; i < count; i++)
        host[i] = spread * (float)(2 * drand48() - 1);
    CHECK(cudaMalloc(&device, count * sizeof *host));
    CHECK(cudaMemcpy(device, host, count * sizeof *host, cudaMemcpyHostToDevice));
    free(host);
    return device;
}

static void set_up(void)
{
    cudaLibrary_t library;

    CHECK(cublasCreate(&cublas));
    CHECK(cudaLibraryLoadData(&library, ptx, NULL, NULL, 0, NULL, NULL, 0));
    CHECK(cudaLibraryGetKernel(&relu, library, "relu"));
    CHECK(cudaLibraryGetKernel(&relu_grad, library, "relu_grad"));
    for (int i = 0; i <= LAYERS; i++) {
        activations[i] = random_matrix(widths[i], BATCH, 1);
        grads[i] = random_matrix(widths[i], BATCH, 0);
    }
    for (int i = 0; i < LAYERS; i++) {
        weights[i] = random_matrix(widths[i], widths[i + 1], sqrtf(6.0f / (float)widths[i]));
        weight_grads[i] = random_matrix(widths[i], widths[i + 1], 0);
    }
    targets = random_matrix(1, BATCH, 1);
}

static void gate(cudaKernel_t kernel, float *values, float *gates, int count)
{
    dim3 blocks = {(count + THREADS - 1) / THREADS, 1, 1}, threads = {THREADS, 1, 1};
    void *arguments[] = {&values, &gates, &count};

    CHECK(cudaLaunchKernel(kernel, blocks, threads, arguments, 0, NULL));
}

static void forward(int layer)
{
    int in = widths[layer], out = widths[layer + 1];

    CHECK(cublasSgemm(cublas, CUBLAS_OP_T, CUBLAS_OP_N, out, BATCH, in, &one, weights[layer], in,
                      activations[layer], in, &zero, activations[layer + 1], out));
    if (layer < LAYERS - 1)
        gate(relu, activations[layer + 1], activations[layer + 1], out * BATCH);
}

/* The mean squared error. Leaves the errors as the last gradient. */
static float loss(void)
{
    const float minus_one = -1;
    float *errors = grads[LAYERS], sum = 0;

    CHECK(cublasScopy(cublas, BATCH, activations[LAYERS], 1, errors, 1));
    CHECK(cublasSaxpy(cublas, BATCH, &minus_one, targets, 1, errors, 1));
    CHECK(cublasSdot(cublas, BATCH, errors, 1, errors, 1, &sum));
    return sum / BATCH;
}

static void backward(int layer)
{
    int in = widths[layer], out = widths[layer + 1];

    if (layer < LAYERS - 1)
        gate(relu_grad, grads[layer + 1], activations[layer + 1], out * BATCH);
    CHECK(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_T, in, out, BATCH, &one, activations[layer],
                      in, grads[layer + 1], out, &zero, weight_grads[layer], in));
    if (layer > 0)
        CHECK(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, in, BATCH, out, &one, weights[layer],
                          in, grads[layer + 1], out, &zero, grads[layer], in));
}

static void update(int layer)
{
    const float rate = -learning_rate / BATCH;

    CHECK(cublasSaxpy(cublas, widths[layer] * widths[layer + 1], &rate, weight_grads[layer], 1,
                      weights[layer], 1));
}

int main(int argc, char **argv)
{
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : 20;

    set_up();
    for (long step = 0; step < steps; step++) {
        for (int layer = 0; layer < LAYERS; layer++)
            forward(layer);
        printf("step %ld: loss %g\n", step, loss());
        for (int layer = LAYERS - 1; layer >= 0; layer--)
            backward(layer);
        for (int layer = 0; layer < LAYERS; layer++)
            update(layer);
    }
    CHECK(cudaDeviceSynchronize());
    return EXIT_SUCCESS;
}
