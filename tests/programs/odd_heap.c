/* An allocator in a preload. Like the real ones it finds the next with dlsym, from inside its first
 * malloc, and cannot serve another until it has. It picks on what nvtxauto's libraries allocate:
 *
 *     HEAP_FAULT_AT  which of those allocations, from 1. It leaves the file `faulted`
 *     HEAP_FAULT     `once` fails it, `onward` all from there on, and `pause` calls pause_for_fork
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include "standin.h"

__attribute__((weak)) void pause_for_fork(void);

static __attribute__((tls_model("initial-exec"))) _Thread_local bool is_finding, is_blaming;

static void *next(void *_Atomic *known, const char *name)
{
    if (is_finding)
        abort();
    if (!*known) {
        is_finding = true;
        *known = dlsym(RTLD_NEXT, name);
        is_finding = false;
    }
    return *known;
}

#define NEXT(name)                                                                                 \
    ({                                                                                             \
        static void *_Atomic known;                                                                \
        (__typeof__(name) *)next(&known, #name);                                                   \
    })

struct blame {
    bool is_ours, is_in_loader;
};

/* glibc allocates on its caller's behalf. */
static _Unwind_Reason_Code find_caller(struct _Unwind_Context *frame, void *data)
{
    struct blame *blame = data;
    Dl_info info;

    if (!dladdr((void *)_Unwind_GetIP(frame), &info)) // NOLINT(performance-no-int-to-ptr)
        return _URC_END_OF_STACK;
    const char *file = basename(info.dli_fname);
    blame->is_ours = strstr(file, "libnvtxauto") != NULL;
    blame->is_in_loader |= strstr(file, "ld-linux") != NULL;
    return strstr(file, "libodd_heap") || strstr(file, "libc.so") || strstr(file, "ld-linux")
               ? _URC_NO_REASON
               : _URC_END_OF_STACK;
}

static bool fails(void)
{
    static atomic_llong count;
    const char *fault = getenv("HEAP_FAULT");
    struct blame blame = {0};

    if (!fault || is_blaming)
        return false;
    is_blaming = true;
    _Unwind_Backtrace(find_caller, &blame);
    is_blaming = false;

    bool pauses = strcmp(fault, "pause") == 0;
    if (!blame.is_ours || (pauses && blame.is_in_loader)) /* no job can fork amid a dlopen */
        return false;
    long long past = ++count - standin_number("HEAP_FAULT_AT", 1);
    if (past < 0 || (past > 0 && strcmp(fault, "onward") != 0))
        return false;
    syscall(SYS_close, syscall(SYS_openat, AT_FDCWD, "faulted", O_CREAT | O_WRONLY, 0666));
    if (pauses)
        pause_for_fork();
    else
        errno = ENOMEM;
    return !pauses;
}

void *malloc(size_t size)
{
    return fails() ? NULL : NEXT(malloc)(size);
}

void *calloc(size_t nmemb, size_t size)
{
    return fails() ? NULL : NEXT(calloc)(nmemb, size);
}

void *realloc(void *ptr, size_t size)
{
    return fails() ? NULL : NEXT(realloc)(ptr, size);
}

void *aligned_alloc(size_t alignment, size_t size)
{
    return fails() ? NULL : NEXT(aligned_alloc)(alignment, size);
}
