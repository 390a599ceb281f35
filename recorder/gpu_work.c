#include "recorder/gpu_work.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/in_job.h"
#include "base/memo.h"
#include "recorder/conditional_work.h"
#include "recorder/kept_launches.h"
#include "recorder/kernel_bodies.h"
#include "recorder/launch_ids.h"
#include "recorder/launch_names.h"
#include "recorder/library_code.h"
#include "recorder/stream.h"
#include "recorder/windows.h"

/* A buffer comes back once all its work is done, which on a busy GPU means once it is full. So its
 * size follows the job's pace, for it to fill a few times a second. */
enum { SMALLEST_BUFFER = 4 << 10, FIRST_BUFFER = 32 << 10, LARGEST_BUFFER = 512 << 10 };
static const int64_t too_fast_ns = SECOND / 10, too_slow_ns = SECOND / 3;

/* Past this CUPTI drops records, and counts them. */
enum { MOST_LENT_BYTES = 32 << 20 };

enum { MAX_KERNEL_NAMES = 32768, MAX_LAUNCH_SHAPES = 32768 };

#define SAME_PLACE(old, new, field)                                                                \
    _Static_assert(offsetof(old, field) == offsetof(new, field), #field)
SAME_PLACE(CUpti_ActivityKernel8, CUpti_ActivityKernel10, graphNodeId);
SAME_PLACE(CUpti_ActivityMemcpy5, CUpti_ActivityMemcpy6, graphNodeId);

struct buffer {
    struct buffer *next;
    uint64_t number;
    size_t size;
    _Alignas(ACTIVITY_RECORD_ALIGNMENT) uint8_t bytes[];
};

/* Neither lock is held across a call that can take one of CUPTI's. */
static pthread_mutex_t buffers_lock = PTHREAD_MUTEX_INITIALIZER;
static struct buffer *lent, *spare; /* fresh memory would cost the job its page faults */
static size_t lent_bytes;
static _Atomic uint64_t buffer_count;

static pthread_mutex_t stream_lock = PTHREAD_MUTEX_INITIALIZER;
static struct stream stream = {.kind = STREAM_GPU};
static uint32_t stream_window = 1; /* whose records the stream has last got */
static _Atomic uint32_t dropped;
static _Atomic uint64_t work_count;

static atomic_bool keeps_none;

/* Of a kernel's name or a launch shape. Each window's file is told those that it needs. */
struct number {
    uint32_t value, told_in;
};

DEFINE_MEMO(kernel_names, MAX_KERNEL_NAMES);
DEFINE_MEMO(launch_shapes, MAX_LAUNCH_SHAPES);

static size_t next_size(void)
{
    static size_t size = FIRST_BUFFER;
    static int64_t previous;
    int64_t now = clock_now(), since = previous ? now - previous : too_fast_ns;

    previous = now;
    if (since < too_fast_ns)
        size = MIN(2 * size, LARGEST_BUFFER);
    else if (since > too_slow_ns)
        size = MAX(size / 2, SMALLEST_BUFFER);
    return size;
}

static struct buffer *buffer_of_size(size_t size)
{
    for (struct buffer *buffer; (buffer = spare); free(buffer)) {
        spare = buffer->next;
        if (buffer->size == size)
            return buffer;
    }
    return malloc(sizeof(struct buffer) + size);
}

static void lend(uint8_t **bytes, size_t *size, size_t *most_records)
{
    UNNOTICED;
    pthread_mutex_lock(&buffers_lock);
    size_t wanted = next_size();
    struct buffer *buffer = lent_bytes + wanted <= MOST_LENT_BYTES ? buffer_of_size(wanted) : NULL;
    if (buffer) {
        *buffer = (struct buffer){lent, ++buffer_count, wanted};
        lent = buffer;
        lent_bytes += wanted;
    }
    pthread_mutex_unlock(&buffers_lock);
    *bytes = buffer ? buffer->bytes : NULL;
    *size = buffer ? wanted : 0;
    *most_records = 0;
}

static void take_back(const uint8_t *bytes)
{
    struct buffer **link = &lent, *buffer;

    pthread_mutex_lock(&buffers_lock);
    while ((buffer = *link) && buffer->bytes != bytes)
        link = &buffer->next;
    if (buffer) {
        *link = buffer->next;
        lent_bytes -= buffer->size;
        buffer->next = spare;
        spare = buffer;
    }
    pthread_mutex_unlock(&buffers_lock);
}

/* Once the table is full, `spare_number` is given for each new key in turn: 0, and not yet told. */
static struct number *number_in(struct memo *table, const void *key, size_t size,
                                struct number *spare_number)
{
    struct number next = {.value = (uint32_t)table->used + 1};

    *spare_number = (struct number){0};
    return memo_find(table, key, size)
               ?: memo_add(table, key, size, &next, sizeof next) ?: spare_number;
}

/* By its text and code, since an unloaded module's names may be freed. */
static uint16_t number_of_kernel(const CUpti_ActivityKernel10 *kernel)
{
    const char *name = launch_names_of(kernel);
    struct kernel_code code = !kernel->graphNodeId || library_code_await()
                                  ? kernel_bodies_code_of(kernel, name)
                                  : (struct kernel_code){0};
    uint64_t key[] = {strlen(name), memo_hash(name, strlen(name)), code.flags, code.matrix_types};
    struct number spare_number, *number = number_in(&kernel_names, key, sizeof key, &spare_number);

    if (number->told_in == stream_window)
        return (uint16_t)number->value;
    struct record_head head = {.type = RECORD_KERNEL_NAME, .id = number->value};
    struct record_kernel_code record = {{.type = RECORD_KERNEL_CODE, .id = head.id}, .code = code};
    if (code.flags)
        stream_add(&stream, &record, sizeof record, NULL);
    if (stream_add(&stream, &head, sizeof head, name))
        number->told_in = stream_window;
    return (uint16_t)number->value;
}

static uint32_t number_of_shape(const CUpti_ActivityKernel10 *kernel)
{
    struct launch_shape shape = {{kernel->gridX, kernel->gridY, kernel->gridZ},
                                 {kernel->blockX, kernel->blockY, kernel->blockZ}};
    struct number spare_number,
        *number = number_in(&launch_shapes, &shape, sizeof shape, &spare_number);
    struct record_launch_shape record = {{.type = RECORD_LAUNCH_SHAPE, .id = number->value}, shape};

    if (number->told_in != stream_window && stream_add(&stream, &record, sizeof record, NULL))
        number->told_in = stream_window;
    return number->value;
}

static void lock_stream_for(uint32_t window)
{
    struct record_head head = {.type = RECORD_WORK_OF_WINDOW, .id = window};

    pthread_mutex_lock(&stream_lock);
    if (window != stream_window && windows_are_many() &&
        stream_add(&stream, &head, sizeof head, NULL))
        stream_window = window;
}

static void add_dropped(uint32_t window, uint32_t count)
{
    struct record_head head = {.type = RECORD_DROPPED_WORK, .id = count};

    lock_stream_for(window);
    if (!stream_add(&stream, &head, sizeof head, NULL))
        dropped += count;
    pthread_mutex_unlock(&stream_lock);
}

static uint32_t window_of(const struct record_work *work)
{
    int64_t start = work->start ? work->start - cupti.clock_offset : INT64_MAX;

    if (!work->head.id)
        return conditional_work_window(work, start);
    uint32_t window = kept_launches_window(work->head.id);
    conditional_work_note_other(work, start, window);
    return window;
}

/* `kernel` is NULL for other work. */
static void add_work(struct record_work work, const CUpti_ActivityKernel10 *kernel)
{
    uint32_t window = window_of(&work);

    if (!window)
        return;
    /* Times are about 0 in a record that is unfinished, or that CUPTI had no GPU memory for. */
    if (work.start < cupti.attach_time + cupti.clock_offset - SECOND || work.end < work.start) {
        add_dropped(window, 1);
        return;
    }
    work.start -= cupti.clock_offset;
    work.end -= cupti.clock_offset;
    work_count++;
    lock_stream_for(window);
    if (kernel) {
        work.what = number_of_kernel(kernel);
        work.bytes = number_of_shape(kernel);
    }
    dropped += !stream_add(&stream, &work, sizeof work, NULL);
    pthread_mutex_unlock(&stream_lock);
}

#define WORK(record_type, from, ...)                                                               \
    (struct record_work)                                                                           \
    {                                                                                              \
        {.type = (record_type), .id = launch_ids_of((from)->correlationId)},                       \
            .start = (int64_t)(from)->start, .end = (int64_t)(from)->end,                          \
            .graph_node = (from)->graphNodeId, .stream = (from)->streamId,                         \
            .device = (uint16_t)(from)->deviceId, __VA_ARGS__                                      \
    }

static void add_activity(const CUpti_Activity *activity)
{
    const CUpti_ActivityKernel10 *kernel = (const void *)activity;
    const CUpti_ActivityMemcpy6 *copy = (const void *)activity;
    const CUpti_ActivityMemcpyPtoP4 *peer = (const void *)activity;
    const CUpti_ActivityMemset4 *fill = (const void *)activity;

    switch (activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        add_work(WORK(RECORD_KERNEL, kernel), kernel);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        if (copy->copyKind != CUPTI_ACTIVITY_MEMCPY_KIND_HTOH) /* that is the host's waiting */
            add_work(WORK(RECORD_COPY, copy, .bytes = copy->bytes, .what = copy->copyKind), NULL);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        add_work(WORK(RECORD_COPY, peer, .bytes = peer->bytes, .what = peer->copyKind), NULL);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        add_work(WORK(RECORD_MEMSET, fill, .bytes = fill->bytes), NULL);
        break;
    default: break;
    }
}

static void read_buffer(CUcontext context, uint32_t stream_id, uint8_t *bytes, size_t size,
                        size_t used)
{
    CUpti_Activity *activity = NULL;

    (void)context, (void)stream_id, (void)size;
    UNNOTICED;
    while (!writer_is_closed && !keeps_none &&
           cupti.ActivityGetNextRecord(bytes, used, &activity) == CUPTI_SUCCESS)
        add_activity(activity);
    take_back(bytes);
}

CUptiResult gpu_work_register(void)
{
    keeps_none = false;
    return cupti.ActivityRegisterCallbacks(lend, read_buffer);
}

uint64_t gpu_work_count(void)
{
    return work_count;
}

void gpu_work_note_dropped(void)
{
    size_t by_cupti = 0;

    cupti.ActivityGetNumDroppedRecords(NULL, 0, &by_cupti);
    uint32_t count = (uint32_t)by_cupti + atomic_exchange(&dropped, 0);
    if (count)
        add_dropped(WORK_OF_ANY_WINDOW, count);
}

void gpu_work_note_launch(uint32_t correlation, bool keeps)
{
    uint32_t window = keeps ? windows_current : 0;

    if (kept_launches_note(correlation, window))
        conditional_work_note_window(window, clock_now());
}

void gpu_work_await_window(void)
{
    conditional_work_note_window(0, clock_now());
    kept_launches_disown();
}

void gpu_work_keep_none(void)
{
    keeps_none = true;
}

uint64_t gpu_work_newest_buffer(void)
{
    return buffer_count;
}

bool gpu_work_awaits_buffer_up_to(uint64_t number)
{
    pthread_mutex_lock(&buffers_lock);
    const struct buffer *buffer = lent;
    while (buffer && buffer->number > number)
        buffer = buffer->next;
    pthread_mutex_unlock(&buffers_lock);
    return buffer != NULL;
}
