/* Forks while other threads are inside the library. The calls here go straight to the stand-in
 * driver, which takes no lock for them, so a child that hangs has one of ours. */
#include <cuda.h>
#include <dlfcn.h>
#include <link.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>

#include "include/nvtxauto.h"
#include "standin.h"
#include "threads.h"

enum { FORKS = 500, THREADS = 8, CALLS_FOR_EACH_FORK = 16 };

static CUfunction in_parent, in_child;
static pid_t parent;
static sem_t may_call, is_inside, has_forked;

static void prepare(void)
{
    die_if_stuck();
    parent = getpid();
    cuModuleGetFunction(&in_parent, NULL, "_Z9in_parentv");
    cuModuleGetFunction(&in_child, NULL, "_Z8in_childv");
    sem_init(&may_call, false, 0);
    sem_init(&is_inside, false, 0);
    sem_init(&has_forked, false, 0);
}

static void marked_launch(CUfunction function)
{
    nvtxauto_step();
    nvtxauto_layer_begin("layer");
    EXPECT(cuLaunchKernelEx(NULL, function, NULL, NULL) == CUDA_SUCCESS);
    nvtxauto_layer_end();
}

static void be_child(void)
{
    marked_launch(in_child);
    EXPECT(dlopen("libm.so.6", RTLD_LAZY) != NULL);
    EXPECT(dlsym(RTLD_DEFAULT, "cuGraphLaunch") != NULL);
}

static void keep_calling(void)
{
    for (int i = 0; i < FORKS * CALLS_FOR_EACH_FORK / THREADS; i++) {
        sem_wait(&may_call);
        if (i % 4)
            EXPECT(cuLaunchKernelEx(NULL, in_parent, NULL, NULL) == CUDA_SUCCESS);
        else
            marked_launch(in_parent);
        EXPECT(dlsym(RTLD_DEFAULT, "cuGraphLaunch") != NULL);
    }
    /* With no thread left, ThreadSanitizer would hold a child's work against its parent's. */
    sem_wait(&has_forked);
}

static void beside_busy_threads(void)
{
    pthread_t threads[THREADS];

    prepare();
    marked_launch(in_parent);
    for (int i = 0; i < THREADS; i++)
        threads[i] = start_thread(keep_calling, ROOMY_STACK);
    for (int i = 0; i < FORKS; i++) {
        for (int call = 0; call < CALLS_FOR_EACH_FORK; call++)
            sem_post(&may_call);
        run_child(be_child);
    }
    for (int i = 0; i < THREADS; i++)
        sem_post(&has_forked);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

/* Not for ever, since the fork may rightly be waiting for this thread. */
static void await_fork(void)
{
    struct timespec end;

    clock_gettime(CLOCK_REALTIME, &end);
    end.tv_sec++;
    sem_post(&is_inside);
    sem_timedwait(&has_forked, &end);
}

static void fork_beside(void (*work)(void), void (*child)(void))
{
    pthread_t thread = start_thread(work, ROOMY_STACK);

    sem_wait(&is_inside);
    run_child(child);
    sem_post(&has_forked);
    pthread_join(thread, NULL);
}

static _Thread_local bool is_to_pause;

/* For odd_heap.c, and for the tool. */
void pause_for_fork(void);

void pause_for_fork(void)
{
    if (is_to_pause)
        await_fork();
    is_to_pause = false;
}

/* A child that sleeps is waiting for a thread that it does not have. */
int nanosleep(const struct timespec *requested_time, struct timespec *remaining)
{
    EXPECT(!parent || getpid() == parent);
    return (int)syscall(SYS_nanosleep, requested_time, remaining);
}

static void first_calls(void)
{
    is_to_pause = true;
    EXPECT(dlsym(RTLD_DEFAULT, "cuGraphLaunch") != NULL);
    if (getenv("PAUSE_IN_LOADER")) /* the fork waited for the look-up, and must not meet a call */
        sem_wait(&has_forked);
    for (int step = 0; step < 3; step++)
        marked_launch(in_parent);
    sem_post(&is_inside);
}

static void beside_a_paused_thread(void)
{
    prepare();
    fork_beside(first_calls, be_child);
}

static int outwait_fork(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    sem_post(&may_call);
    usleep(100000);
    sem_post(&is_inside);
    sem_wait(&has_forked);
    return 1;
}

static void scan_libraries(void)
{
    dl_iterate_phdr(outwait_fork, NULL);
}

static void look_up_meanwhile(void)
{
    sem_wait(&may_call);
    EXPECT(dlsym(RTLD_DEFAULT, "cuGraphLaunch") != NULL);
}

static void end_at_once(void)
{
    _exit(0);
}

/* As when Python's callback for that scan waits for the GIL, which the forking thread holds. */
static void beside_a_scan_that_waits_for_it(void)
{
    prepare();
    pthread_t thread = start_thread(look_up_meanwhile, ROOMY_STACK);
    fork_beside(scan_libraries, end_at_once);
    pthread_join(thread, NULL);
}

#ifndef __SANITIZE_THREAD__ /* which calls it before instrumented code can run */
static int pause_in_visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)info, (void)size, (void)data;
    pause_for_fork();
    return 1;
}

static __typeof__(dl_iterate_phdr) *_Atomic visit_objects;

int dl_iterate_phdr(int (*callback)(struct dl_phdr_info *, size_t, void *), void *data)
{
    if (!visit_objects)
        visit_objects = dlsym(RTLD_NEXT, __func__);
    if (getenv("PAUSE_IN_LOADER"))
        visit_objects(pause_in_visit, NULL);
    return visit_objects(callback, data);
}
#endif

SCENARIOS(SCENARIO(beside_busy_threads), SCENARIO(beside_a_paused_thread),
          SCENARIO(beside_a_scan_that_waits_for_it))
