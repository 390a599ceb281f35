#include "sweep.h"

#include <search.h>

#include "fuzz.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((weak)) int __sanitizer_install_malloc_and_free_hooks(void (*)(void *, size_t),
                                                                    void (*)(void *));

static _Thread_local bool is_noting;
static void *blocks;

static int compare(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

static void on_malloc(void *block, size_t size)
{
    if (sweep_note(false)) { /* the tree allocates too */
        REQUIRE(tsearch(block, &blocks, compare));
        sweep_note(true);
    }
}

static void on_free(void *block)
{
    if (sweep_note(false)) {
        tdelete(block, &blocks, compare);
        sweep_note(true);
    }
}

__attribute__((constructor)) static void install_hooks(void)
{
    if (__sanitizer_install_malloc_and_free_hooks)
        __sanitizer_install_malloc_and_free_hooks(on_malloc, on_free);
}

bool sweep_note(bool is_on)
{
    bool was_on = is_noting;

    is_noting = is_on;
    return was_on;
}

void sweep(void)
{
    sweep_note(false);
    tdestroy(blocks, free);
    blocks = NULL;
}

/* What is kept on purpose, unswept, is not all pointed to either. */
int __lsan_is_turned_off(void) // NOLINT(bugprone-reserved-identifier)
{
    return 1;
}
