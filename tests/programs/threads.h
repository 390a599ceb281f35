/* Short ways to run a function on another thread, or in a child. */
#pragma once

#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

enum { ROOMY_STACK = 1 << 20 };

static inline void *call_function(void *function)
{
    ((void (*)(void))function)();
    return NULL;
}

static inline pthread_t start_thread(void (*function)(void), size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    EXPECT(pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    EXPECT(pthread_create(&thread, &attributes, call_function, function) == 0);
    pthread_attr_destroy(&attributes);
    return thread;
}

static inline void run_thread(void (*function)(void), size_t stack_bytes)
{
    pthread_join(start_thread(function, stack_bytes), NULL);
}

/* So that a deadlock is a failure. A child needs a call of its own. */
static inline void die_if_stuck(void)
{
    const char *seconds = getenv("NVTXAUTO_TEST_PATIENCE");

    alarm(seconds ? (unsigned)strtoul(seconds, NULL, 10) : 100);
}

static inline void run_child(void (*function)(void))
{
    pid_t child = fork();
    int status;

    if (child == 0) {
        die_if_stuck();
        function();
        exit(EXIT_SUCCESS);
    }
    EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}
