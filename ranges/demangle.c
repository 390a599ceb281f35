/* libiberty works on the stack, at some 70 bytes for each byte of the symbol, and for that reason
 * refuses the long symbols that CUTLASS has. So it runs with that limit off, on a stack of ours. */
#include "ranges/demangle.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty declares its own */
#include <libiberty/demangle.h>

#include "ranges/text.h"

enum { MAX_MANGLED = 16384, MAX_DEMANGLED = 32768 };
enum { FRAME_BYTES = 16 << 20, MAX_STACK_BYTES = 256 << 20 };

/* Mapped for one call. Only the pages that get used cost anything. */
struct workspace {
    ucontext_t caller, worker;
    const char *mangled;
    volatile bool has_started, readable;
    struct text text;
    char output[MAX_DEMANGLED];
    size_t stack_bytes;
    _Alignas(16) char stack[];
};

static void collect(const char *piece, size_t length, void *opaque)
{
    struct workspace *space = opaque;

    text_add_bytes(&space->text, piece, length);
    if (space->text.full) { /* back-references can make the text grow exponentially */
        space->readable = true;
        setcontext(&space->caller);
    }
}

static void work(struct workspace *space)
{
    space->readable = cplus_demangle_v3_callback(space->mangled, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                                 collect, space);
}

/* Not with swapcontext, which makes AddressSanitizer warn in a job that is built with it. */
static void run_on_own_stack(struct workspace *space)
{
    if (getcontext(&space->worker) != 0)
        return;
    space->worker.uc_stack = (stack_t){.ss_sp = space->stack, .ss_size = space->stack_bytes};
    space->worker.uc_link = &space->caller;
    sigfillset(&space->worker.uc_sigmask); /* the job's handlers expect the job's stack */
    makecontext(&space->worker, (void (*)(void))work, 1, space); /* glibc passes whole pointers */
    if (getcontext(&space->caller) != 0 || space->has_started)   /* the worker comes back here */
        return;
    space->has_started = true;
    setcontext(&space->worker);
}

/* Besides its frames, libiberty puts on the stack a table of two pointers for each template (I)
 * times each reference (R, O), and may count each of those twice. */
static size_t stack_bytes_for(const char *mangled)
{
    size_t templates = 0, references = 0;

    for (; *mangled; mangled++) {
        templates += *mangled == 'I';
        references += *mangled == 'R' || *mangled == 'O';
    }
    return FRAME_BYTES + 2 * templates * 2 * references * 2 * sizeof(void *);
}

char *demangle(const char *mangled)
{
    if (strncmp(mangled, "_Z", 2) != 0 || strlen(mangled) > MAX_MANGLED)
        return NULL;
    size_t stack_bytes = stack_bytes_for(mangled), size = sizeof(struct workspace) + stack_bytes;
    if (stack_bytes > MAX_STACK_BYTES)
        return NULL;
    struct workspace *space = mmap(NULL, size, PROT_READ | PROT_WRITE,
                                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (space == MAP_FAILED)
        return NULL;

    madvise(space, size, MADV_NOHUGEPAGE);
    space->mangled = mangled;
    space->stack_bytes = stack_bytes;
    space->text = text_in(space->output, sizeof space->output);
    run_on_own_stack(space);
    char *demangled = space->readable ? strdup(space->output) : NULL;
    munmap(space, size);
    return demangled;
}
