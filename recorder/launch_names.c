#include "recorder/launch_names.h"

#include <string.h>

#include "base/in_job.h"
#include "base/memo.h"
#include "recorder/launch_ids.h"

enum { MAX_NAMES = 1 << 15, NOTED_LAUNCHES = 1 << 16 };

DEFINE_MEMO(names, MAX_NAMES);

/* The id is 0 while the name changes. */
static struct noted {
    _Atomic uint32_t launch;
    const char *_Atomic name;
} noted[NOTED_LAUNCHES];

static atomic_bool has_unloaded;

void launch_names_note_unload(void)
{
    has_unloaded = true;
}

RARE static const char *add_name(const uint64_t key[static 2], const char *name)
{
    UNNOTICED;
    return memo_add(&names, key, 2 * sizeof *key, name, strlen(name) + 1);
}

void launch_names_note(uint32_t launch, const char *name)
{
    if (!has_unloaded || !name)
        return;

    size_t length = strlen(name);
    uint64_t key[] = {length, memo_hash(name, length)};
    const char *kept = memo_find(&names, key, sizeof key) ?: add_name(key, name);
    struct noted *slot = &noted[launch % NOTED_LAUNCHES];
    atomic_store_explicit(&slot->launch, 0, memory_order_relaxed);
    atomic_store_explicit(&slot->name, kept, memory_order_release);
    atomic_store_explicit(&slot->launch, launch, memory_order_release);
}

const char *launch_names_of(const CUpti_ActivityKernel10 *kernel)
{
    uint32_t launch = launch_ids_of(kernel->correlationId);
    const struct noted *slot = &noted[launch % NOTED_LAUNCHES];
    bool may_be_noted = has_unloaded && launch && !kernel->graphNodeId;
    const char *name = may_be_noted && slot->launch == launch ? slot->name : NULL;

    return name && slot->launch == launch ? name : kernel->name ?: "";
}
