/* cuGetProcAddress, through which every CUDA runtime, static ones too, reaches the driver. */
#include "interpose/lookup.h"

#include <cuda.h>

enum { FIRST_VERSION_WITH_STATUS = 12000 };

/* The older form has one argument fewer, and ignores the last. */
typedef CUresult get_proc_address(const char *, void **, int, cuuint64_t, void *status);

/* A version later than our headers may give a function with another signature under the same name.
 */
static bool has_known_signature(const struct hooked *hooked, const char *symbol,
                                const void *function, int version, uint64_t flags)
{
    get_proc_address *real = hooked->route.real;
    void *known = NULL;

    return version <= CUDA_VERSION ||
           (real(symbol, &known, CUDA_VERSION, flags, NULL) == CUDA_SUCCESS && known == function);
}

/* A slot is bound to the very pointer that the driver gave, so the per-thread default stream's form
 * of a launch never mixes with the plain one. */
void wrap_proc_address(struct hooked *hooked, const char *symbol, void **function, int version,
                       uint64_t flags)
{
    if (!symbol || !function)
        return;

    bool wants_v2 = strcmp(symbol, "cuGetProcAddress") == 0 && version >= FIRST_VERSION_WITH_STATUS;
    const struct hook *hook = route_find_hook(wants_v2 ? "cuGetProcAddress_v2" : symbol);
    if (hook && has_known_signature(hooked, symbol, *function, version, flags))
        *function = route_wrap(hook, *function);
}
