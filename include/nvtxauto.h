/* Marks a job's own layers and steps for libnvtxauto.so; see nvtxauto(3).
 *
 * Where the library is not preloaded, these do nothing. There is nothing to link, but for -ldl
 * before glibc 2.34. For C89 and later, C++, and the host side of CUDA.
 */
#ifndef NVTXAUTO_H
#define NVTXAUTO_H

#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>

/* The thread's GPU calls are this layer's until it ends. Layers nest. The name is copied. */
static __inline__ void nvtxauto_layer_begin(const char *name);
static __inline__ void nvtxauto_layer_end(void);

/* A step begins here: call it at the top of the loop. Steps are then no longer detected. */
static __inline__ void nvtxauto_step(void);

/* Whether calls get ranges, on all threads. They do at first. */
static __inline__ void nvtxauto_enable(int on);

/* Under nvtxauto's recorder, returns once the GPU work launched so far is done and in the trace. */
static __inline__ void nvtxauto_flush(void);

/* The rest is not for callers. */

enum {
    NVTXAUTO_BEGIN_,
    NVTXAUTO_END_,
    NVTXAUTO_STEP_,
    NVTXAUTO_ENABLE_,
    NVTXAUTO_FLUSH_,
    NVTXAUTO_ENTRIES_
};

/* ISO C has no cast from dlsym's answer to a function. */
union nvtxauto_entry_ {
    void *address;
    void (*plain)(void);
    void (*with_name)(const char *);
    void (*with_flag)(int);
};

/* By dlsym, since a weak symbol stays NULL in a program that is not position-independent. */
static __inline__ union nvtxauto_entry_ nvtxauto_find_(int which)
{
    static const char *const names[] = {"nvtxauto_v1_layer_begin", "nvtxauto_v1_layer_end",
                                        "nvtxauto_v1_step", "nvtxauto_v1_enable",
                                        "nvtxauto_v1_flush"};
    static void *addresses[NVTXAUTO_ENTRIES_];
    static int is_known;
    union nvtxauto_entry_ entry;

    if (!__atomic_load_n(&is_known, __ATOMIC_ACQUIRE)) {
        int saved_errno = errno, i;
        for (i = 0; i < NVTXAUTO_ENTRIES_; i++) {
            void *address = dlsym(NULL, names[i]); /* RTLD_DEFAULT may need _GNU_SOURCE */
            if (!address) {
                dlerror();
                break;
            }
            __atomic_store_n(&addresses[i], address, __ATOMIC_RELAXED);
        }
        __atomic_store_n(&is_known, 1, __ATOMIC_RELEASE);
        errno = saved_errno;
    }
    entry.address = __atomic_load_n(&addresses[which], __ATOMIC_RELAXED);
    return entry;
}

/* Any dlsym wipes an error that dlerror has yet to report, so look before the job has one. */
__attribute__((constructor)) static void nvtxauto_find_early_(void)
{
    nvtxauto_find_(NVTXAUTO_BEGIN_);
}

static __inline__ void nvtxauto_layer_begin(const char *name)
{
    union nvtxauto_entry_ entry = nvtxauto_find_(NVTXAUTO_BEGIN_);
    if (entry.address)
        entry.with_name(name);
}

static __inline__ void nvtxauto_layer_end(void)
{
    union nvtxauto_entry_ entry = nvtxauto_find_(NVTXAUTO_END_);
    if (entry.address)
        entry.plain();
}

static __inline__ void nvtxauto_step(void)
{
    union nvtxauto_entry_ entry = nvtxauto_find_(NVTXAUTO_STEP_);
    if (entry.address)
        entry.plain();
}

static __inline__ void nvtxauto_enable(int on)
{
    union nvtxauto_entry_ entry = nvtxauto_find_(NVTXAUTO_ENABLE_);
    if (entry.address)
        entry.with_flag(on);
}

static __inline__ void nvtxauto_flush(void)
{
    union nvtxauto_entry_ entry = nvtxauto_find_(NVTXAUTO_FLUSH_);
    if (entry.address)
        entry.plain();
}

#endif
