/* Activity records, in buffers that the client lends. */
#include <pthread.h>
#include <stdatomic.h>
#include <sys/param.h>
#include <unistd.h>

#include "cupti_standin.h"

union record {
    CUpti_Activity any;
    CUpti_ActivityKernel10 kernel;
    CUpti_ActivityMemcpy6 copy;
    CUpti_ActivityMemset4 fill;
};

/* Oldest first. Only the last has room. */
static struct buffer {
    union record *records;
    size_t size, count;
    int64_t done_at;
    struct buffer *next;
} * first, *last;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static CUpti_BuffersCallbackRequestFunc request;
static CUpti_BuffersCallbackCompleteFunc complete;
static bool is_enabled[CUPTI_ACTIVITY_KIND_COUNT];
static atomic_size_t dropped_count;
static _Atomic int64_t clock_offset;

static atomic_bool has_exited;

static void note_exit(void)
{
    has_exited = true;
}

__attribute__((constructor)) static void await_exit(void)
{
    atexit(note_exit);
}

void activity_reset(void)
{
    memset(is_enabled, 0, sizeof is_enabled);
    request = NULL;
    complete = NULL;
    clock_offset = 0;
    gpu_records_kernels = gpu_records_peer_copies = false;
}

uint64_t activity_time(int64_t time)
{
    return time + clock_offset;
}

/* The best of several, since the thread can lose its core between the two clocks. */
CUptiResult cuptiActivityRegisterTimestampCallback(CUpti_TimestampCallbackFunc funcTimestamp)
{
    int64_t best = INT64_MAX;

    for (int i = 0; i < 10; i++) {
        int64_t ours = gpu_now(), offset = (int64_t)funcTimestamp() - ours;
        best = MIN(best, offset);
    }
    clock_offset = best;
    return CUPTI_SUCCESS;
}

#define FIELD(record, name)                                                                        \
    (*((record)->any.kind == CUPTI_ACTIVITY_KIND_MEMCPY   ? &(record)->copy.name                   \
       : (record)->any.kind == CUPTI_ACTIVITY_KIND_MEMSET ? &(record)->fill.name                   \
                                                          : &(record)->kernel.name))

/* Only by force does a buffer go with unfinished records, and those have no times. */
static void hand_over(bool is_forced)
{
    int64_t done = gpu_done_until();

    while (first && (is_forced || first->done_at <= done)) {
        struct buffer *buffer = first;
        union record *records = buffer->records;
        for (size_t i = 0; buffer->done_at > done && i < buffer->count; i++)
            if (FIELD(&records[i], end) > activity_time(done))
                FIELD(&records[i], start) = FIELD(&records[i], end) = 0;
        first = buffer->next;
        last = first ? last : NULL;
        complete(NULL, 0, (uint8_t *)records, buffer->size, buffer->count * sizeof *records);
        free(buffer);
    }
}

static bool make_room(void)
{
    size_t size = 0, most_records = 0;
    uint8_t *bytes = NULL;

    if (last && (last->count + 1) * sizeof(union record) <= last->size)
        return true;
    hand_over(false);
    request(&bytes, &size, &most_records);
    struct buffer *buffer = bytes ? malloc(sizeof *buffer) : NULL;
    if (buffer) {
        *buffer = (struct buffer){.records = (union record *)bytes, .size = size};
        *(last ? &last->next : &first) = buffer;
        last = buffer;
    }
    return buffer != NULL;
}

static void describe(union record *record, const struct gpu_work *work)
{
    memset(record, 0, sizeof *record);
    record->any.kind = work->kind;
    FIELD(record, start) = activity_time(work->start);
    FIELD(record, end) = activity_time(work->end);
    FIELD(record, correlationId) = work->correlation;
    FIELD(record, graphNodeId) = work->graph_node;
    FIELD(record, streamId) = 7;
    if (work->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
        record->copy.bytes = work->bytes;
        record->copy.copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH;
    } else if (work->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
        record->fill.bytes = work->bytes;
    } else {
        record->kernel.name = work->stale_name ?: work->name;
        record->kernel.gridX = (int32_t)work->grid[0];
        record->kernel.gridY = (int32_t)work->grid[1];
        record->kernel.gridZ = (int32_t)work->grid[2];
        record->kernel.blockX = (int32_t)work->block[0];
        record->kernel.blockY = (int32_t)work->block[1];
        record->kernel.blockZ = (int32_t)work->block[2];
        record->kernel.registersPerThread = (uint16_t)work->registers;
    }
}

void activity_record(const struct gpu_work *work)
{
    pthread_mutex_lock(&lock);
    if (is_enabled[work->kind] && request && make_room()) {
        describe(&last->records[last->count++], work);
        last->done_at = MAX(last->done_at, work->end);
    } else {
        dropped_count += is_enabled[work->kind];
    }
    pthread_mutex_unlock(&lock);
}

CUptiResult cuptiActivityRegisterCallbacks(CUpti_BuffersCallbackRequestFunc funcBufferRequested,
                                           CUpti_BuffersCallbackCompleteFunc funcBufferCompleted)
{
    pthread_mutex_lock(&lock);
    request = funcBufferRequested;
    complete = funcBufferCompleted;
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityEnable(CUpti_ActivityKind kind)
{
    CUptiResult result = standin_number("STANDIN_CUPTI_ERROR", CUPTI_SUCCESS);

    gpu_check_no_capture();
    pthread_mutex_lock(&lock);
    is_enabled[kind] = result == CUPTI_SUCCESS;
    gpu_records_kernels = is_enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
    gpu_records_peer_copies = is_enabled[CUPTI_ACTIVITY_KIND_MEMCPY2];
    pthread_mutex_unlock(&lock);
    return result;
}

/* Any kind but copies between GPUs spoils what has not been handed over: it all ends now. */
CUptiResult cuptiActivityDisable(CUpti_ActivityKind kind)
{
    if (kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
        gpu_records_peer_copies = is_enabled[kind] = false;
        return CUPTI_SUCCESS;
    }
    if (kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL)
        usleep(1000 * standin_number("STANDIN_SWITCH_MS", 0));
    pthread_mutex_lock(&lock);
    is_enabled[kind] = false;
    gpu_records_kernels = is_enabled[CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL];
    gpu_switches_off++;
    for (struct buffer *buffer = first; buffer; buffer = buffer->next) {
        for (size_t i = 0; i < buffer->count; i++)
            FIELD(&buffer->records[i], end) = activity_time(gpu_now());
        buffer->done_at = 0;
    }
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityFlushAll(uint32_t flag)
{
    if (has_exited)
        standin_crash("a flush after CUPTI's exit handler");
    pthread_mutex_lock(&lock);
    hand_over(flag & CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    pthread_mutex_unlock(&lock);
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNextRecord(uint8_t *buffer, size_t validBufferSizeBytes,
                                       CUpti_Activity **record)
{
    uint8_t *next = *record ? (uint8_t *)*record + sizeof(union record) : buffer;

    if (next >= buffer + validBufferSizeBytes)
        return CUPTI_ERROR_MAX_LIMIT_REACHED;
    *record = (CUpti_Activity *)next;
    return CUPTI_SUCCESS;
}

CUptiResult cuptiActivityGetNumDroppedRecords(CUcontext context, uint32_t streamId, size_t *dropped)
{
    *dropped = atomic_exchange(&dropped_count, 0);
    return CUPTI_SUCCESS;
}
