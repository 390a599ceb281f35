/* Jobs that mark their own layers and steps. */
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <semaphore.h>

#include "gpu_work.h"
#include "include/nvtxauto.h"
#include "scenario.h"

void standin_during_gemm(void (*callback)(void));

static void layer(const char *name, const char *kernel)
{
    nvtxauto_layer_begin(name);
    launch(kernel);
    nvtxauto_layer_end();
}

static void nested(void)
{
    for (int step = 0; step < 4; step++) {
        char name[] = "outer";
        nvtxauto_step();
        nvtxauto_layer_begin(name);
        name[0] = '?';
        layer("one", "a");
        nvtxauto_layer_begin("idle");
        nvtxauto_layer_end();
        nvtxauto_layer_begin("two");
        launch("b");
        launch("c");
        nvtxauto_layer_end();
        nvtxauto_layer_end();
        launch("outside");
    }
}

static void multiply(const char *trans, const float *a, const float *b, float *result)
{
    static cublasHandle_t handle;

    if (!handle)
        cublasCreate(&handle);
    cublasSgemm(handle, trans[0] == 'T', trans[1] == 'T', 64, 64, 64, NULL, a, 64, b, 64, NULL,
                result, 64);
}

static void training(void)
{
    static float weights[2], weight_grads[2], values[3], grads[3];

    for (int step = 0; step < 3; step++) {
        nvtxauto_step();
        nvtxauto_layer_begin("net");
        for (int i = 0; i < 2; i++) {
            nvtxauto_layer_begin(i ? "head" : "stem");
            multiply("TN", &weights[i], &values[i], &values[i + 1]);
            nvtxauto_layer_end();
        }
        nvtxauto_layer_end();
        for (int i = 1; i >= 0; i--) {
            multiply("NT", &values[i], &grads[i + 1], &weight_grads[i]);
            multiply("NN", &weights[i], &grads[i + 1], &grads[i]);
        }
        launch("sgd");
    }
}

static void marks_without_steps(void)
{
    for (int step = 0; step < 8; step++) {
        for (int i = 0; i < 2; i++) {
            static float weights[2], values[3];
            nvtxauto_layer_begin(i ? "head" : "stem");
            launch("prepare");
            multiply("TN", &weights[i], &values[i], &values[i + 1]);
            nvtxauto_layer_end();
        }
        cudaDeviceSynchronize();
    }
}

static void long_steps(void)
{
    static float weights, values[2];

    for (int step = 0; step < 2; step++) {
        nvtxauto_step();
        nvtxauto_layer_begin("loop");
        for (int lap = 0; lap < 20; lap++)
            multiply("TN", &weights, &values[0], &values[1]);
        nvtxauto_layer_end();
    }
}

static void left_open(void)
{
    for (int step = 0; step < 3; step++) {
        nvtxauto_step();
        launch("before");
        nvtxauto_layer_begin("leaky");
        launch("inside");
    }
}

static void around_the_loop(void)
{
    nvtxauto_layer_begin("all");
    for (int step = 0; step < 2; step++) {
        nvtxauto_step();
        layer("one", "a");
    }
    nvtxauto_layer_end();
}

static void stray_end(void)
{
    launch("first");
    nvtxauto_layer_end();
    nvtxauto_layer_end();
    layer("one", "a");
}

/* This and the next go twice, as marks before the first GPU call take another way. */
static void too_deep(void)
{
    for (int round = 0; round < 2; round++) {
        for (int depth = 0; depth < 40; depth++) {
            char name[16];
            snprintf(name, sizeof name, "%d", depth);
            nvtxauto_layer_begin(name);
        }
        launch("deep");
        for (int depth = 1; depth < 40; depth++)
            nvtxauto_layer_end();
        launch("shallow");
        nvtxauto_layer_end();
    }
}

static void given_name(void)
{
    layer(getenv("LAYER"), "a");
    layer(getenv("LAYER"), "a");
}

static void *work(void *name)
{
    for (int i = 0; i < 50; i++)
        layer(name, name);
    return NULL;
}

static void on_a_thread(void *(*function)(void *), void *argument)
{
    pthread_t thread;

    EXPECT(pthread_create(&thread, NULL, function, argument) == 0);
    pthread_join(thread, NULL);
}

static void threads(void)
{
    char *names[] = {"t0", "t1", "t2", "t3"};
    pthread_t workers[4];

    nvtxauto_step();
    nvtxauto_layer_begin("main");
    for (int i = 0; i < 4; i++)
        EXPECT(pthread_create(&workers[i], NULL, work, names[i]) == 0);
    for (int i = 0; i < 4; i++)
        pthread_join(workers[i], NULL);
    launch("main");
    nvtxauto_layer_end();
}

static sem_t has_loaded, may_end;

static void *load(void *unused)
{
    nvtxauto_layer_begin("load");
    launch("decode");
    sem_post(&has_loaded);
    sem_wait(&may_end);
    nvtxauto_layer_end();
    return unused;
}

static void slow_loader(void)
{
    pthread_t loader;

    sem_init(&has_loaded, 0, 0);
    sem_init(&may_end, 0, 0);
    nvtxauto_step();
    launch("a");
    EXPECT(pthread_create(&loader, NULL, load, NULL) == 0);
    sem_wait(&has_loaded);
    for (int step = 1; step < 3; step++) {
        nvtxauto_step();
        launch("a");
    }
    sem_post(&may_end);
    pthread_join(loader, NULL);
}

static void *leak(void *name)
{
    nvtxauto_layer_begin(name);
    launch("a");
    return NULL;
}

static void left_open_on_a_thread(void)
{
    on_a_thread(leak, "leaky");
}

static void switched(void)
{
    nvtxauto_enable(0);
    launch("warm_up");
    nvtxauto_enable(1);
    nvtxauto_step();
    nvtxauto_layer_begin("one");
    launch("a");
    nvtxauto_enable(0);
    launch("hidden");
    on_a_thread(work, "hidden");
    nvtxauto_enable(2);
    launch("b");
    nvtxauto_layer_end();
    nvtxauto_enable(0);
    nvtxauto_step();
    layer("hidden", "hidden");
    nvtxauto_step();
    nvtxauto_enable(1);
    layer("two", "c");
}

static void hiding(void)
{
    nvtxauto_enable(0);
    for (int step = 0; step < 3; step++) {
        nvtxauto_step();
        launch("hidden");
    }
}

static void mark_everything(void)
{
    nvtxauto_layer_end();
    nvtxauto_step();
    nvtxauto_layer_begin("stray");
    nvtxauto_enable(0);
}

static void inside_a_call(void)
{
    nvtxauto_layer_begin("one");
    standin_during_gemm(mark_everything);
    gemm(1);
    launch("a");
    nvtxauto_layer_end();
}

static void no_gpu_call(void)
{
    mark_everything();
    mark_everything();
}

static void idle_steps(void)
{
    for (int step = 0; step < 3; step++)
        nvtxauto_step();
    layer("one", "a");
}

static void errors(void)
{
    EXPECT(!dlerror());
    for (int round = 0; round < 2; round++) {
        EXPECT(!dlopen("/no/such/library.so", RTLD_NOW));
        errno = EDOM;
        mark_everything();
        nvtxauto_enable(1);
        EXPECT(errno == EDOM);
        const char *error = dlerror();
        EXPECT(error && strstr(error, "/no/such/library.so"));
        launch("a");
    }
}

SCENARIOS(SCENARIO(nested), SCENARIO(training), SCENARIO(marks_without_steps), SCENARIO(long_steps),
          SCENARIO(left_open), SCENARIO(around_the_loop), SCENARIO(stray_end), SCENARIO(too_deep),
          SCENARIO(given_name), SCENARIO(threads), SCENARIO(left_open_on_a_thread),
          SCENARIO(switched), SCENARIO(inside_a_call), SCENARIO(no_gpu_call), SCENARIO(idle_steps),
          SCENARIO(errors), SCENARIO(slow_loader), SCENARIO(hiding))
