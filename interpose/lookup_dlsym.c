/* dlsym and dlclose. dlopen is left alone: a wrapper would lose its caller's RUNPATH. */
#include "interpose/lookup.h"

#include <dlfcn.h>
#include <stdatomic.h>

#include "interpose/elf_object.h"
#include "interpose/launch.h"

#define FIRST_GLIBC_VERSION "GLIBC_2.2.5" /* of x86-64 */

/* Allocators and sanitizers get here as they start: no malloc, no lock and no look-up that fails.
 */
static dlsym_function *next_dlsym(void)
{
    static dlsym_function *_Atomic next;
    dlsym_function *found = next;

    if (!found) {
        dlsym_function *glibc_dlsym = dlvsym(RTLD_NEXT, "dlsym", FIRST_GLIBC_VERSION);
        found = glibc_dlsym(RTLD_NEXT, "dlsym"); /* another preload's, if there is one */
        next = found;
    }
    return found;
}

static int next_dlclose(void *handle)
{
    int (*next)(void *) = next_dlsym()(RTLD_NEXT, "dlclose");
    return next(handle);
}

__attribute__((visibility("default"))) int dlclose(void *handle)
{
    int status = next_dlclose(handle);

    resolve_forget();
    launch_forget_handles();
    return status;
}

/* Another major may have other signatures, and cuDNN's sub-libraries are its second hop. */
static bool has_hooked_version(const struct hook *hook, const void *real)
{
    struct elf_object library;
    const char *const *known = library_versions[hook->library];

    if (!known[0] || !elf_find_object(real, &library))
        return true;
    const char *version = elf_find_function(&library, hook->name, NULL).version;
    for (size_t i = 0; version && i < MAX_LIBRARY_VERSIONS; i++)
        if (known[i] && strcmp(known[i], version) == 0)
            return true;
    return version == NULL;
}

struct loader_search {
    struct elf_object loaded, loader;
};

static bool find_loader(const struct elf_object *object, void *data)
{
    struct loader_search *search = data;

    if (object->base == search->loaded.base)
        return true;
    if (elf_needs(object, &search->loaded))
        search->loader = *object;
    return search->loader.dynamic != NULL;
}

/* After the global scope, RTLD_DEFAULT searches all that one dlopen loaded along with the caller.
 */
static void *find_in_local_scope(const char *name, const void *caller)
{
    struct loader_search search = {0};

    if (!elf_find_object(caller, &search.loader))
        return NULL;
    while (search.loader.dynamic) {
        search = (struct loader_search){.loaded = search.loader};
        elf_visit_objects(find_loader, &search);
    }
    void *root = *search.loaded.path ? dlopen(search.loaded.path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!root)
        return NULL;
    void *real = next_dlsym()(root, name);
    next_dlclose(root);
    return resolve_is_ours(real) ? NULL : real;
}

struct next_search {
    const char *name;
    const void *caller;
    bool past_caller;
    void *function;
};

static bool find_after_caller(const struct elf_object *object, void *data)
{
    struct next_search *search = data;

    if (search->past_caller)
        search->function = elf_find_function(object, search->name, NULL).address;
    search->past_caller |= elf_contains(object, search->caller);
    return search->function != NULL;
}

static bool is_our_export_next(const char *name, const void *caller)
{
    struct next_search search = {.name = name, .caller = caller};

    elf_visit_objects(find_after_caller, &search);
    return resolve_is_ours(search.function);
}

static void *find_real(void *handle, const char *name, const void *caller)
{
    void *real = next_dlsym()(handle, name);

    if (resolve_is_ours(real))
        real = next_dlsym()(RTLD_NEXT, name);
    if (!real && handle == RTLD_DEFAULT) {
        real = find_in_local_scope(name, caller);
        if (!real) /* fail once more, for dlerror to report */
            real = next_dlsym()(RTLD_NEXT, name);
    }
    return real;
}

dlsym_function *lookup_dlsym(void *handle, const char *name, const void *caller, void **answer)
{
    const struct hook *hook = name ? route_find_hook(name) : NULL;

    if (!hook)
        return next_dlsym();
    /* Only the real dlsym knows what follows its caller, but it must not answer with our export. */
    if (handle == RTLD_NEXT && !is_our_export_next(name, caller))
        return next_dlsym();

    void *real = find_real(handle, name, caller);
    if (!real &&
        library_versions[hook->library][0]) /* dlsym cannot see a versioned export of ours */
        return next_dlsym();
    *answer = real && has_hooked_version(hook, real) ? route_wrap(hook, real) : real;
    return NULL;
}
