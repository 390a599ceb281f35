/* Calls at awkward times, and calls that never return. */
#include <limits.h>
#include <setjmp.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "threads.h"
#include "two_layers.h"

static jmp_buf escape;

static void jump_out(void)
{
    standin_during_gemm(NULL);
    longjmp(escape, 1);
}

static void abandon_a_gemm(void)
{
    standin_during_gemm(jump_out);
    if (!setjmp(escape))
        gemm(1);
}

static void abandoned_call(void)
{
    abandon_a_gemm();
    launch("next");
}

__attribute__((noinline)) static void launch_from_deeper(void)
{
    volatile char used[8192];

    for (size_t i = 0; i < sizeof used; i++)
        used[i] = 0;
    launch("next");
    (void)used[0];
}

static void abandoned_call_then_deeper(void)
{
    abandon_a_gemm();
    launch_from_deeper();
}

static void run_fiber(void (*function)(void), char *stack, size_t size)
{
    ucontext_t caller, fiber;

    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    fiber.uc_link = &caller;
    makecontext(&fiber, function, 0);
    swapcontext(&caller, &fiber);
}

static void abandoned_on_a_freed_stack(void)
{
    const size_t size = 1 << 18;
    char *stacks = mmap(NULL, 2 * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    run_fiber(abandon_a_gemm, stacks + size, size);
    mprotect(stacks + size, size, PROT_NONE);
    run_fiber(launch_from_deeper, stacks, size);
    launch("last");
}

static void be_cancelled(void)
{
    pthread_cancel(pthread_self());
    pthread_testcancel();
}

static void one_gemm(void)
{
    gemm(1);
}

static void cancelled_thread(void)
{
    standin_during_gemm(be_cancelled);
    run_thread(one_gemm, ROOMY_STACK);
}

static void launch_long_name(void)
{
    launch(getenv("KERNEL"));
}

static void small_stack(void)
{
    gemm(1);
    run_thread(launch_long_name, PTHREAD_STACK_MIN);
}

static void whole_job(void)
{
    train(4);
    launch_long_name();
    cudaDeviceSynchronize();
    nvtxauto_flush();
}

static void all_on_a_small_stack(void)
{
    run_thread(whole_job, PTHREAD_STACK_MIN);
}

static void fork_whole_job(void)
{
    run_child(whole_job);
}

static void forked_from_a_small_stack(void)
{
    run_thread(fork_whole_job, PTHREAD_STACK_MIN);
}

static void second_gemm(void)
{
    EXPECT(!gemm(2));
}

static void forked_child(void)
{
    gemm(1);
    run_child(second_gemm);
}

static void call_and_fork_on_another_thread(void)
{
    standin_during_gemm(NULL);
    run_thread(forked_child, ROOMY_STACK);
}

static void call_that_waits_for_a_thread(void)
{
    die_if_stuck();
    standin_during_gemm(call_and_fork_on_another_thread);
    gemm(3);
}

static void launch_in_child(void)
{
    die_if_stuck();
    launch("in_fork_handler");
}

static void from_a_fork_handler(void)
{
    pthread_atfork(NULL, NULL, launch_in_child); /* registered first, so it runs before ours */
    forked_child();
}

static void while_exiting(void)
{
    gemm(1);
    atexit(one_gemm);
}

/* For the tool to call as it starts. */
void gemm_from_tool(void);

void gemm_from_tool(void)
{
    gemm(99);
}

static void broken_stderr(void)
{
    int ends[2];

    EXPECT(pipe(ends) == 0 && close(ends[0]) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    gemm(1);
}

SCENARIOS(SCENARIO(one_gemm), SCENARIO(abandoned_call), SCENARIO(abandoned_call_then_deeper),
          SCENARIO(abandoned_on_a_freed_stack), SCENARIO(cancelled_thread), SCENARIO(small_stack),
          SCENARIO(forked_child), SCENARIO(from_a_fork_handler), SCENARIO(while_exiting),
          SCENARIO(broken_stderr), SCENARIO(all_on_a_small_stack),
          SCENARIO(forked_from_a_small_stack), SCENARIO(call_that_waits_for_a_thread))
