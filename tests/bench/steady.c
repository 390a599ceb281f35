/* Prints how often a model's first steps allocate or take a mutex, and exits with 2 if its steady
 * steps do. A system call in those kills it.
 *
 *     steady cublas|cudnn
 */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "model.h"

enum { WARM_UP = 10, STEPS = 300, LAUNCHES = 2 };

static long counted;

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-*)
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);
void *__libc_memalign(size_t alignment, size_t size);

void *malloc(size_t size)
{
    counted++;
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    counted++;
    return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    counted++;
    return __libc_realloc(old, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    counted++;
    return __libc_memalign(alignment, size);
}

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    counted++;
    return pthread_mutex_trylock(mutex); /* there is one thread */
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-*)

static int allow_only_exit(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_exit_group, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP),
    };
    struct sock_fprog program = {sizeof rules / sizeof *rules, rules};

    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

int main(int argc, char **argv)
{
    const struct layer_kind *kind = argc == 2 ? layer_kind_called(argv[1]) : NULL;
    static struct model model;

    if (!kind)
        return EXIT_FAILURE;
    model_build(&model, kind);
    for (int i = 0; i < WARM_UP; i++)
        model_step(&model, LAUNCHES);
    printf("%ld\n", counted);
    if (fflush(stdout) || allow_only_exit())
        return EXIT_FAILURE;

    counted = 0;
    for (int i = 0; i < STEPS; i++)
        model_step(&model, LAUNCHES);
    _exit(counted ? 2 : EXIT_SUCCESS);
}
