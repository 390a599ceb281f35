/* The recorder's time: CLOCK_MONOTONIC, which all of a host's processes share. */
#pragma once

#include <stdint.h>
#include <time.h>

#define MILLISECOND INT64_C(1000000)
#define SECOND (1000 * MILLISECOND)

static inline int64_t clock_read(clockid_t clock)
{
    struct timespec now;

    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t clock_now(void)
{
    return clock_read(CLOCK_MONOTONIC);
}

/* A signal may cut it short. */
static inline void clock_sleep(int64_t ns)
{
    nanosleep(&(struct timespec){ns / SECOND, ns % SECOND}, NULL);
}
