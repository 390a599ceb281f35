#include "tools/recorder/stream.h"

#include <pthread.h>
#include <semaphore.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "ranges/log.h"
#include "tools/recorder/clock.h"
#include "tools/recorder/file.h"
#include "tools/recorder/guest.h"

/* Chunks start small, since most threads have little to say. */
enum { FIRST_CHUNK_SIZE = 4096, BUSY_CHUNK_SIZE = 32768 };
enum { MOST_PARKED_SIZE = 16 << 20 };
enum { BUFFER_SIZE = CHUNK_MAX_SIZE - sizeof(struct chunk_head) };

atomic_bool streams_are_closed;

/* The shared streams' lock comes first. These two say so if a signal's handler comes back in. */
static pthread_mutex_t shared_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_mutex_t file_lock = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static struct stream status = {.kind = STREAM_STATUS}, names = {.kind = STREAM_NAMES};
static struct stream *all;
static sem_t chunk_is_due;
static uint32_t stream_count;
static _Atomic uint64_t dropped_ranges;

static bool write_out(struct stream *stream)
{
    size_t used = stream->is_mapped ? 0 : stream->used;
    struct chunk_head head = {CHUNK_MAGIC, sizeof head + used - stream->written, stream->kind,
                              stream->number};

    if (used > stream->written && !file_append_chunk(head, stream->bytes + stream->written))
        return false;
    stream->written = used;
    return true;
}

static void unmap(struct mapping *mapping)
{
    if (mapping->bytes)
        munmap(mapping->bytes, mapping->size);
    mapping->bytes = NULL;
}

static void leave_chunk(struct stream *stream)
{
    unmap(&stream->behind);
    if (stream->is_mapped)
        stream->behind = (struct mapping){stream->bytes, stream->size};
    else
        free(stream->bytes);
    stream->bytes = NULL;
    stream->room = stream->used = stream->written = 0;
    stream->is_mapped = false;
}

static bool map_ahead(struct stream *stream, size_t needed)
{
    size_t size = stream->size ? MIN(2 * stream->size, CHUNK_MAX_SIZE) : FIRST_CHUNK_SIZE;
    struct chunk_head head = {CHUNK_MAGIC, MAX(size, sizeof head + needed), stream->kind,
                              stream->number};

    stream->ahead.bytes = file_map_chunk(&head);
    stream->ahead.size = head.size;
    return stream->ahead.bytes != NULL;
}

static bool enter_next_chunk(struct stream *stream, size_t needed)
{
    leave_chunk(stream);
    if (!stream->ahead.bytes && !map_ahead(stream, needed))
        return false;
    stream->bytes = stream->ahead.bytes;
    stream->room = stream->size = stream->ahead.size;
    stream->used = sizeof(struct chunk_head);
    stream->is_mapped = true;
    stream->ahead.bytes = NULL;
    if (stream->size >= BUSY_CHUNK_SIZE)
        sem_post(&chunk_is_due);
    return true;
}

static void start_buffer(struct stream *stream)
{
    stream->bytes = stream->bytes ?: malloc(BUFFER_SIZE);
    stream->used = stream->written = 0;
    stream->room = stream->bytes ? BUFFER_SIZE : 0;
}

/* Until there is a file, keeps what a buffer holds as a stream of its own. */
static bool park(struct stream *stream)
{
    static size_t parked_size;
    size_t size = sizeof *stream + stream->used;
    struct stream *parked = parked_size + size <= MOST_PARKED_SIZE ? malloc(size) : NULL;

    if (!parked)
        return false;
    *parked = (struct stream){.kind = stream->kind,
                              .bytes = memcpy(parked + 1, stream->bytes, stream->used),
                              .used = stream->used,
                              .number = stream->number,
                              .next = all};
    all = parked;
    parked_size += size;
    stream->used = 0;
    return true;
}

static void count_as_dropped(const struct stream *stream)
{
    for (size_t at = 0; at < stream->used;) {
        const struct record_head *head = (const void *)(stream->bytes + at);
        dropped_ranges += head->type >= RECORD_PUSH && head->type <= RECORD_START;
        at += head->size;
    }
}

/* False on trouble with the file. */
static bool renew(struct stream *stream, size_t needed)
{
    if (!stream->number) {
        stream->number = ++stream_count;
        stream->next = all;
        all = stream;
    }
    if (!file_is_open()) {
        if (!stream->bytes)
            start_buffer(stream);
        else if (stream == &names)
            park(stream);
        return true;
    }
    if (!write_out(&names) || !write_out(stream))
        return false;
    if (file_is_mappable())
        return enter_next_chunk(stream, needed);
    start_buffer(stream);
    return true;
}

/* Both locks are held, and the streams are marked as closed. */
static void write_ending(const char *reason)
{
    size_t length = reason ? strnlen(reason, 1000) : 0;
    size_t size = sizeof(struct record_ending) + roundup(length + 1, RECORD_ALIGNMENT);

    if (status.used + size > status.room && !renew(&status, size))
        return;
    if (status.used + size > status.room)
        return;
    struct record_ending *ending = memset(status.bytes + status.used, 0, size);
    ending->time = clock_now();
    ending->dropped_ranges = dropped_ranges;
    ending->file_size = file_size();
    memcpy(ending->reason, reason ?: "", length);
    stream_commit(&status, (struct record_head){RECORD_ENDING, 0, (uint16_t)size,
                                                reason ? ENDING_STOPPED : ENDING_EXIT});
    write_out(&status);
}

static bool write_all_out(void)
{
    bool is_written = true;

    /* Names last, so that the file has each that its ranges use. */
    for (struct stream *stream = all; stream && is_written; stream = stream->next)
        is_written = stream == &names || write_out(stream);
    return is_written && write_out(&names);
}

void streams_close(const char *reason)
{
    if (atomic_exchange(&streams_are_closed, true))
        return;
    bool has_shared_lock = pthread_mutex_lock(&shared_lock) == 0;
    if (pthread_mutex_lock(&file_lock) == 0) {
        char *kept = reason ? strdup(reason) : NULL; /* more trouble would overwrite it */
        if (file_is_open() && !write_all_out() && !reason)
            kept = strdup(file_trouble());
        if (kept)
            log_line(LOG_WARN, "%s, and the job goes on: %s",
                     file_is_open() ? "recording stops" : "nothing is recorded", kept);
        if (file_is_open())
            write_ending(kept);
        free(kept);
        pthread_mutex_unlock(&file_lock);
    }
    if (has_shared_lock)
        pthread_mutex_unlock(&shared_lock);
}

static void unlock_file(bool is_well)
{
    pthread_mutex_unlock(&file_lock);
    if (!is_well)
        streams_close(file_trouble());
}

/* False once the streams are closed. */
static bool lock_file(void)
{
    if (streams_are_closed || pthread_mutex_lock(&file_lock) != 0)
        return false;
    if (!streams_are_closed)
        return true;
    pthread_mutex_unlock(&file_lock);
    return false;
}

void *stream_make_room(struct stream *stream, size_t size)
{
    UNNOTICED;

    if (!lock_file())
        return NULL;
    bool is_well = renew(stream, size), fits = stream->used + size <= stream->room;
    unlock_file(is_well);
    return is_well && fits ? stream->bytes + stream->used : NULL;
}

void streams_add_shared(enum stream_kind kind, const void *record, size_t size, const char *text)
{
    if (streams_are_closed || pthread_mutex_lock(&shared_lock) != 0)
        return;
    stream_add(kind == STREAM_STATUS ? &status : &names, record, size, text);
    pthread_mutex_unlock(&shared_lock);
}

void stream_end(struct stream *stream)
{
    UNNOTICED;

    if (pthread_mutex_lock(&file_lock) != 0)
        return;
    bool is_well = streams_are_closed || !file_is_open() || write_out(stream);
    if (!streams_are_closed && !file_is_open() && stream->used && !park(stream))
        count_as_dropped(stream);
    leave_chunk(stream);
    unmap(&stream->behind);
    unmap(&stream->ahead);
    for (struct stream **link = &all; *link; link = &(*link)->next) {
        if (*link == stream) {
            *link = stream->next;
            break;
        }
    }
    unlock_file(is_well);
}

void streams_open(const char *folder, uint64_t max_size)
{
    if (streams_are_closed || pthread_mutex_lock(&shared_lock) != 0)
        return;
    sem_init(&chunk_is_due, false, 0);
    if (lock_file()) {
        /* The status gets its room first, so that a full disk can be told in it. */
        bool is_well = file_create(folder, max_size) && renew(&status, 0) && write_all_out();
        for (struct stream *stream = all; stream && file_is_mappable(); stream = stream->next)
            stream->room = stream->is_mapped ? stream->room : 0;
        unlock_file(is_well);
    }
    pthread_mutex_unlock(&shared_lock);
}

void streams_write_out(void)
{
    if (lock_file())
        unlock_file(!file_is_open() || write_all_out());
}

/* A first store to a page of a file takes microseconds, and far longer in some virtual machines. */
static void touch(struct mapping mapping)
{
    for (size_t at = 0; mapping.bytes && at < mapping.size; at += (size_t)getpagesize())
        ((volatile char *)mapping.bytes)[at + sizeof(struct chunk_head)] = 0;
}

void streams_look_ahead_until(int64_t time)
{
    /* Only glibc 2.30 can wait by our own clock. If this one is set back, a post still ends it. */
    for (int64_t left; (left = time - clock_now()) > 0;) {
        int64_t end = clock_read(CLOCK_REALTIME) + left;
        if (sem_timedwait(&chunk_is_due, &(struct timespec){end / SECOND, end % SECOND}) != 0 ||
            !lock_file())
            continue;
        for (struct stream *stream = all; stream; stream = stream->next) {
            unmap(&stream->behind);
            /* Trouble is left for the stream to meet, once it needs the room. */
            if (stream->kind == STREAM_HOST && stream->is_mapped &&
                stream->size >= BUSY_CHUNK_SIZE && !stream->ahead.bytes && map_ahead(stream, 0))
                touch(stream->ahead);
        }
        unlock_file(true);
    }
}

void streams_count_dropped_range(void)
{
    dropped_ranges += !streams_are_closed;
}

void streams_start_child(void)
{
    streams_are_closed |= file_is_open();
    file_forget();
    shared_lock = file_lock = (pthread_mutex_t)PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
    dropped_ranges = 0;
    for (struct stream *stream = all; stream; stream = stream->next)
        if (stream->kind != STREAM_NAMES)
            stream->used = 0;
}
