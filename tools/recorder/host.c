#include "tools/recorder/host.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "ranges/format.h"
#include "tools/recorder/clock.h"
#include "tools/recorder/guest.h"
#include "tools/recorder/session.h"

enum { MAX_DEPTH = 64 };

/* Until there is a file the buffer can fill, and a range that was pushed must still be popped. */
enum { ROOM_FOR_POPS = RECORD_MAX_TEXT + 4096 };

struct host_thread {
    struct stream stream;
    struct nesting {
        uint64_t recorded; /* a bit for each depth */
        uint32_t depth;
    } domains[HOST_MAX_DOMAINS];
};

static _Thread_local struct host_thread *this_thread;
static pthread_key_t thread_key;
static bool has_thread_key;

static void end_thread(void *state)
{
    static _Thread_local bool has_waited;
    struct host_thread *thread = state;

    /* Other destructors close their ranges, the preload's among them, so we go in the next round.
     */
    if (!has_waited && (has_waited = pthread_setspecific(thread_key, thread) == 0))
        return;
    stream_end(&thread->stream);
    this_thread = NULL;
    free(thread);
}

static void create_thread_key(void)
{
    has_thread_key = pthread_key_create(&thread_key, end_thread) == 0;
}

__attribute__((cold, noinline)) static struct host_thread *begin_thread(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    char name[16] = "";

    UNNOTICED;
    pthread_once(&once, create_thread_key);
    if (streams_are_closed || !(this_thread = calloc(1, sizeof *this_thread)))
        return NULL;
    if (has_thread_key)
        pthread_setspecific(thread_key, this_thread);
    this_thread->stream.kind = STREAM_HOST;
    prctl(PR_GET_NAME, name);
    struct record_head head = {.type = RECORD_THREAD, .id = (uint32_t)syscall(SYS_gettid)};
    stream_add(&this_thread->stream, &head, sizeof head, name);
    return this_thread;
}

static struct host_thread *current_thread(void)
{
    return this_thread ?: begin_thread();
}

/* The preload keeps to the window itself, and names graph captures outside it too. */
static bool is_wanted(const struct event *event)
{
    struct category ours;

    return !session.is_paused || session.captures > 0 ||
           format_read_category(event->category, &ours);
}

static bool add_event(struct host_thread *thread, enum record_type type, const struct event *event,
                      uint64_t span)
{
    if (!is_wanted(event))
        return false;
    struct {
        struct record_event event;
        uint64_t span;
    } record = {{{type, event->has_payload ? EVENT_HAS_PAYLOAD : 0, 0, event->domain},
                 clock_now(),
                 event->payload,
                 event->category,
                 event->string},
                span};
    struct stream *stream = &thread->stream;
    bool has_room = session.has_started || stream->used + ROOM_FOR_POPS < stream->room;

    if (has_room && stream_add(stream, &record, span ? sizeof record : sizeof record.event,
                               event->string ? NULL : event->name))
        return true;
    streams_count_dropped_range();
    return false;
}

int host_push(const struct event *event)
{
    struct host_thread *thread = current_thread();

    if (!thread)
        return -1;
    struct nesting *nesting = &thread->domains[event->domain];
    if (nesting->depth >= MAX_DEPTH)
        streams_count_dropped_range();
    else if (add_event(thread, RECORD_PUSH, event, 0))
        nesting->recorded |= UINT64_C(1) << nesting->depth;
    return (int)nesting->depth++;
}

int host_pop(uint32_t domain)
{
    struct nesting *nesting = this_thread ? &this_thread->domains[domain] : NULL;

    if (!nesting || !nesting->depth)
        return -1;
    uint64_t bit = --nesting->depth < MAX_DEPTH ? UINT64_C(1) << nesting->depth : 0;
    if (nesting->recorded & bit) {
        struct record_time record = {{.type = RECORD_POP, .id = domain}, clock_now()};
        stream_add(&this_thread->stream, &record, sizeof record, NULL);
    }
    nesting->recorded &= ~bit;
    return (int)nesting->depth;
}

void host_mark(const struct event *event)
{
    struct host_thread *thread = current_thread();

    if (thread)
        add_event(thread, RECORD_MARK, event, 0);
}

uint64_t host_start(const struct event *event)
{
    static _Atomic uint64_t spans;
    struct host_thread *thread = current_thread();
    uint64_t span = ++spans;

    return thread && add_event(thread, RECORD_START, event, span) ? span : 0;
}

void host_end(uint64_t span)
{
    struct record_end record = {{.type = RECORD_END}, clock_now(), span};

    if (span)
        host_add(&record, sizeof record);
}

void host_add(const void *record, size_t size)
{
    struct host_thread *thread = current_thread();

    if (thread)
        stream_add(&thread->stream, record, size, NULL);
}

void host_start_child(void)
{
    if (this_thread && has_thread_key)
        pthread_setspecific(thread_key, NULL);
    this_thread = NULL;
}
