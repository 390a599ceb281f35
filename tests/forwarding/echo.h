/* Between a job that calls every hook and the library behind the hooks, which only notes what
 * reaches it. generate.py writes each one's share for each function. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MAX_PARAMETERS = 48 };

struct value {
    _Alignas(16) unsigned char bytes[16];
};

struct echo {
    struct value result; /* the job sets these two */
    int errno_to_leave;

    const char *reached;
    unsigned arrivals;
    int errno_found;
    struct value arguments[MAX_PARAMETERS];
};

struct echo *echo_state(void);

struct held {
    void *address;
    size_t size;
};

/* The body of each function. The arguments end with an empty one. */
void echo(const char *name, struct held result, const struct held *arguments);

/* The body of each getter that describers call. */
int echo_refuse(void);

/* How cuGetProcAddress is asked for a function, from cudaTypedefs.h. */
struct request {
    const char *symbol; /* NULL for a function that is not the driver's */
    int version;
    uint64_t flags;
};

struct offer {
    struct request request;
    void *function;
};

/* Ends with an empty one. */
extern const struct offer echo_offers[];

/* Answers for cuGetProcAddress, unless the call is itself under test. */
bool echo_offer(const char *symbol, void **function, int version, uint64_t flags);

/* In the job. */
struct parameter {
    const char *name;
    size_t size;
    bool is_pointer;
};

struct function {
    const char *name;
    void *linked;
    /* Calls `through`, or with NULL the function by its name. */
    void (*call)(void *through, struct value *arguments, struct value *result);
    size_t result_size;
    struct request request;
    const struct parameter *parameters; /* ends with an empty one */
};

/* Ends with an empty one. */
extern const struct function functions[];
