#include "recorder/kernel_bodies.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/memo.h"
#include "recorder/cubin.h"
#include "recorder/launch_ids.h"

enum { MAX_NAMES = 1 << 18, MAX_LATER_BODIES = 1 << 16, MAX_BODIES_OF_NAME = 512 };
enum { MAX_UNREAD_NAMES = 1 << 12, NOTED_LAUNCHES = 1 << 18 };

/* The driver gives a kernel no fewer, and gives more to one that calls it, as assert does. */
enum { FEWEST_REGISTERS = 16, ANY_REGISTERS = 0 };

struct body {
    struct body *next; /* in the order of loading */
    uint32_t cubin;
    uint32_t first_launch; /* the least correlation id that can have run it */
    struct kernel_code code;
    uint16_t registers;
    bool has_rivals;      /* in a name's first: registers do not tell all its bodies apart */
    bool stands_for_lost; /* in a name's first: a later body could not be kept */
};

DEFINE_MEMO(first_bodies, MAX_NAMES);
DEFINE_MEMO(unread_names, MAX_UNREAD_NAMES);
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* Then a library's body may never be met. */
static atomic_bool has_started_late;
static atomic_bool has_rivals;

/* A correlation id above its cubin's number. */
static _Atomic uint64_t launches[NOTED_LAUNCHES];

/* The least correlation id that a thread's launch can yet have, above a bit that is set while the
 * thread is in that launch. */
static pthread_key_t launch_key;
static bool has_launch_key;

__attribute__((constructor)) static void prepare(void)
{
    has_launch_key = pthread_key_create(&launch_key, NULL) == 0;
}

static uintptr_t thread_launch(void)
{
    return has_launch_key ? (uintptr_t)pthread_getspecific(launch_key) : 0;
}

static void set_thread_launch(uintptr_t correlation, bool is_under_way)
{
    if (has_launch_key) // NOLINTNEXTLINE(performance-no-int-to-ptr)
        pthread_setspecific(launch_key, (void *)(correlation << 1 | is_under_way));
}

static uint64_t key_of(const char *name)
{
    return memo_hash(name, strlen(name));
}

static bool is_same_code(struct kernel_code a, struct kernel_code b)
{
    return a.flags == b.flags && a.matrix_types == b.matrix_types;
}

static bool may_be_equal(unsigned registers, unsigned other)
{
    return registers == other || registers == ANY_REGISTERS || other == ANY_REGISTERS;
}

/* A body that repeats an earlier one is left out, unless its cubin is needed to tell it from a
 * third. Gives whether it is. */
static bool add_later_body(struct body *first, struct body body)
{
    static size_t later_count;
    bool is_repeat = false, has_rival = false;
    struct body **end = &first;
    size_t count = 0;

    for (; *end; end = &(*end)->next, count++) {
        bool is_same = is_same_code((*end)->code, body.code);
        is_repeat |= is_same && (*end)->registers == body.registers;
        has_rival |= !is_same && may_be_equal((*end)->registers, body.registers);
    }
    if (is_repeat && !has_rival)
        return false;
    if (count < MAX_BODIES_OF_NAME && later_count < MAX_LATER_BODIES)
        *end = malloc(sizeof body);
    if (!*end) {
        first->stands_for_lost = true;
        return false;
    }
    **end = body;
    later_count++;
    return has_rival;
}

static void add_body(void *visitor, const struct cubin_kernel *kernel)
{
    static bool has_lost_name; /* so a name's first body may be missing */
    uint64_t key = key_of(kernel->name);
    struct body body = {.cubin = *(const uint32_t *)visitor,
                        .first_launch = (uint32_t)(thread_launch() >> 1),
                        .code = kernel->code,
                        .registers = kernel->calls_out ? ANY_REGISTERS
                                                       : MAX(kernel->registers, FEWEST_REGISTERS)};

    pthread_mutex_lock(&lock);
    struct body *first = memo_find(&first_bodies, &key, sizeof key);
    if (first && add_later_body(first, body))
        has_rivals = first->has_rivals = true;
    else if (!first && !has_lost_name)
        has_lost_name = !memo_add(&first_bodies, &key, sizeof key, &body, sizeof body);
    pthread_mutex_unlock(&lock);
}

void kernel_bodies_add(const void *bytes, size_t size, uint32_t cubin)
{
    cubin_visit_kernels(bytes, size, add_body, &cubin);
}

bool kernel_bodies_have_rivals(void)
{
    return has_rivals;
}

bool kernel_bodies_note_unread(const char *name, size_t length)
{
    uint64_t key = memo_hash(name, length);

    return memo_find(&unread_names, &key, sizeof key) ||
           memo_add(&unread_names, &key, sizeof key, &key, sizeof key);
}

bool kernel_bodies_go_by_name(const char *name)
{
    uint64_t key = key_of(name);

    pthread_mutex_lock(&lock);
    const struct body *first = memo_find(&first_bodies, &key, sizeof key);
    bool is_enough = first && !first->has_rivals && !first->stands_for_lost;
    pthread_mutex_unlock(&lock);
    return is_enough && !memo_find(&unread_names, &key, sizeof key);
}

/* Launches may be noted from here on, and the window's steps are spared the page faults. */
void kernel_bodies_note_late_start(void)
{
    if (atomic_exchange(&has_started_late, true))
        return;
    for (size_t i = 0; i < NOTED_LAUNCHES; i++)
        atomic_store_explicit(&launches[i], 0, memory_order_relaxed);
}

void kernel_bodies_begin_launch(uint32_t correlation)
{
    set_thread_launch(correlation, true);
}

void kernel_bodies_end_launch(uint32_t correlation)
{
    set_thread_launch(correlation + 1, false);
}

void kernel_bodies_note_launch(uint32_t cubin)
{
    uint64_t launch = thread_launch(), correlation = launch >> 1;

    if (launch & 1 && cubin)
        atomic_store_explicit(&launches[correlation % NOTED_LAUNCHES], correlation << 32 | cubin,
                              memory_order_relaxed);
}

static bool find_cubin(const CUpti_ActivityKernel10 *kernel, uint32_t *cubin)
{
    uint32_t correlation = launch_ids_of(kernel->correlationId);
    uint64_t launch = launches[correlation % NOTED_LAUNCHES];

    *cubin = (uint32_t)launch;
    return launch && launch >> 32 == correlation && !kernel->graphNodeId;
}

static struct kernel_code common_to(struct kernel_code a, struct kernel_code b)
{
    uint16_t flags = a.flags & b.flags;

    if (!(flags & CODE_IS_KNOWN) || !a.matrix_types != !b.matrix_types)
        return (struct kernel_code){0};
    return (struct kernel_code){flags,
                                a.matrix_types == b.matrix_types ? a.matrix_types : MATRIX_UNTOLD};
}

/* The body of a graph's conditional node has the correlation id 0. */
static bool may_have_run(const struct body *body, const CUpti_ActivityKernel10 *kernel)
{
    return may_be_equal(body->registers, kernel->registersPerThread) &&
           (body->first_launch <= launch_ids_of(kernel->correlationId) || !kernel->correlationId);
}

static struct kernel_code choose_code(const struct body *first,
                                      const CUpti_ActivityKernel10 *kernel)
{
    const struct body *oldest = NULL; /* of those that may have run */
    struct kernel_code of_all = first->code, of_those = {0};
    uint32_t cubin;
    bool has_cubin = find_cubin(kernel, &cubin);

    for (const struct body *body = first; body; body = body->next) {
        if (has_cubin && body->cubin == cubin)
            return body->code;
        of_all = common_to(of_all, body->code);
        if (!may_have_run(body, kernel))
            continue;
        oldest = oldest ?: body;
        of_those = common_to(body == oldest ? body->code : of_those, body->code);
    }
    if (first->stands_for_lost || (has_started_late && !has_cubin && !oldest))
        return (struct kernel_code){0};
    if (!oldest) /* this driver counts registers in some other way */
        return of_all;
    return has_cubin ? oldest->code : of_those; /* that cubin's was left out as a repeat */
}

struct kernel_code kernel_bodies_code_of(const CUpti_ActivityKernel10 *kernel, const char *name)
{
    uint64_t key = key_of(name);
    struct kernel_code code = {0};
    uint32_t cubin;

    if (memo_find(&unread_names, &key, sizeof key) && !find_cubin(kernel, &cubin))
        return code;
    pthread_mutex_lock(&lock);
    const struct body *first = memo_find(&first_bodies, &key, sizeof key);
    if (first)
        code = choose_code(first, kernel);
    pthread_mutex_unlock(&lock);
    return code;
}
