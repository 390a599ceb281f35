#include "recorder/library_code.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/in_job.h"
#include "recorder/devices.h"
#include "recorder/fatbin.h"
#include "recorder/known_cubins.h"
#include "recorder/writer.h"

/* PyTorch, cuBLAS and cuDNN have about 5,000 in all. */
enum { MAX_FATBINS = 1 << 14 };

static const int64_t patience_ns = 150 * MILLISECOND;

static const void *_Atomic fatbins[MAX_FATBINS];
static _Atomic size_t noted, done;

static unsigned architectures[MAX_DEVICES];
static _Atomic size_t architecture_count;

static atomic_bool is_reading, has_unreadable;
static _Atomic int64_t awaited_since; /* or 0 */

/* One of the job's mappings, and ours of the same part of its file. */
struct segment {
    uintptr_t start, end;
    char *bytes;
    size_t size; /* 0 unless it is a file's, and read-only */
};

void library_code_note_unreadable(void)
{
    has_unreadable = true;
}

/* With a fatbin loaded, the driver has started. */
void library_code_find_gpus(void)
{
    static atomic_bool is_asking;

    if (!noted || atomic_exchange(&is_asking, true))
        return;
    architecture_count = devices_architectures(architectures);
    is_asking = architecture_count > 0;
}

void library_code_note(const void *fatbin)
{
    size_t place = noted++;

    if (place < MAX_FATBINS)
        fatbins[place] = fatbin;
    else
        has_unreadable = true;
    library_code_find_gpus();
}

static const void *next_fatbin(void)
{
    size_t place = done;

    return place < MAX_FATBINS && !writer_is_closed ? fatbins[place] : NULL;
}

/* The path of a file that was deleted or replaced ends in " (deleted)", and does not open. */
static void map_again(struct segment *segment, const char *path, off_t offset)
{
    struct stat status;
    int file = stat(path, &status) == 0 && S_ISREG(status.st_mode) && offset < status.st_size
                   ? open(path, O_RDONLY | O_CLOEXEC)
                   : -1;

    if (file < 0)
        return;
    size_t size = MIN(segment->end - segment->start, (size_t)(status.st_size - offset));
    segment->bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, offset);
    segment->size = segment->bytes == MAP_FAILED ? 0 : size;
    close(file);
}

static struct segment segment_at(uintptr_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    struct segment segment = {0};
    char *line = NULL, *rest;
    size_t room = 0;

    while (maps && !segment.end && getline(&line, &room, maps) > 0) {
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (address < start || address >= end)
            continue;
        segment = (struct segment){.start = start, .end = end};
        char *path = strchr(rest, '/');
        if (path && strncmp(rest, " r-", 3) == 0)
            map_again(&segment, strsep(&path, "\n"), strtol(rest + strlen(" r--p"), NULL, 16));
    }
    free(line);
    if (maps)
        fclose(maps);
    return segment;
}

static void unmap(const struct segment *segment)
{
    if (segment->size)
        munmap(segment->bytes, segment->size);
}

/* False if it may have code that stays unknown. It is unpacked into a mapping, since malloc would
 * go on holding that much. */
static bool read_fatbin(const char *bytes, size_t size, unsigned architecture)
{
    struct packed_cubin cubin;
    enum fatbin_finding finding = fatbin_find_cubin(bytes, size, architecture, &cubin);

    if (finding != FATBIN_HAS_CUBIN)
        return finding == FATBIN_CANNOT_RUN;
    void *room =
        mmap(NULL, cubin.unpacked_size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return false;
    bool is_unpacked = fatbin_unpack(&cubin, room);
    if (is_unpacked)
        known_cubins_read_earlier(room, cubin.unpacked_size);
    munmap(room, cubin.unpacked_size);
    return is_unpacked;
}

static void *read_all(void *unused)
{
    struct segment segment = {0};

    (void)unused;
    for (uintptr_t address; (address = (uintptr_t)next_fatbin()); done++) {
        if (address < segment.start || address >= segment.end) {
            unmap(&segment);
            segment = segment_at(address);
        }
        size_t offset = address - segment.start;
        for (size_t i = 0; i < architecture_count; i++)
            if (offset >= segment.size ||
                !read_fatbin(segment.bytes + offset, segment.size - offset, architectures[i]))
                has_unreadable = true;
    }
    unmap(&segment);
    awaited_since = 0;
    is_reading = false;
    return in_job_end_thread();
}

static bool has_unread(void)
{
    return architecture_count && next_fatbin();
}

/* Without a thread, none is tried again. */
void library_code_start_reading(void)
{
    if (has_unread() && !atomic_exchange(&is_reading, true))
        in_job_start_thread("nvtxauto code", read_all, NULL);
}

bool library_code_is_all_known(void)
{
    return done == noted && !has_unreadable;
}

bool library_code_await(void)
{
    while (has_unread()) {
        int64_t now = clock_now(), since = 0;
        library_code_start_reading();
        if (!atomic_compare_exchange_strong(&awaited_since, &since, now) &&
            now - since > patience_ns)
            return false;
        clock_sleep(MILLISECOND);
    }
    return true;
}
