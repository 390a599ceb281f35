#include "echo.h"

#include <errno.h>
#include <string.h>

static struct echo state;

struct echo *echo_state(void)
{
    return &state;
}

void echo(const char *name, struct held result, const struct held *arguments)
{
    state.errno_found = errno;
    state.reached = name;
    state.arrivals++;
    for (size_t i = 0; arguments[i].size; i++)
        memcpy(state.arguments[i].bytes, arguments[i].address, arguments[i].size);
    if (result.size)
        memcpy(result.address, state.result.bytes, result.size);
    errno = state.errno_to_leave;
}

int echo_refuse(void)
{
    errno = EXDEV; /* which the job must never see */
    return 1;
}

bool echo_offer(const char *symbol, void **function, int version, uint64_t flags)
{
    for (const struct offer *offer = echo_offers; symbol && offer->function; offer++) {
        const struct request *request = &offer->request;
        if (!strcmp(request->symbol, symbol) && request->version == version &&
            request->flags == flags) {
            *function = offer->function;
            return true;
        }
    }
    return false;
}

/* A runtime's launch gets a range only once these two have named it. */
int cudaPeekAtLastError(void)
{
    return 0;
}

int cudaFuncGetName(const char **name, const void *function)
{
    (void)function;
    *name = "echo";
    errno = EXDEV;
    return 0;
}
