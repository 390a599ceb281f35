#include "recorder/library_code.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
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

/* One of the job's mappings. Its file is read and not mapped, since it may be rewritten. */
struct segment {
    uintptr_t start, end;
    int file; /* -1 unless it is a file's, and read-only */
    uint64_t offset;
};

struct fatbin {
    int file;
    uint64_t offset, most_size;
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

/* The path of a file that was deleted or replaced ends in " (deleted)", and does not open. A device
 * is not opened. */
static int open_library(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC)
                                                               : -1;
}

static struct segment segment_at(uintptr_t address)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    struct segment segment = {.file = -1};
    char *line = NULL, *rest;
    size_t room = 0;

    while (maps && !segment.end && getline(&line, &room, maps) > 0) {
        uintptr_t start = strtoul(line, &rest, 16), end = strtoul(rest + 1, &rest, 16);
        if (address < start || address >= end)
            continue;
        segment = (struct segment){.start = start, .end = end, .file = -1};
        char *path = strchr(rest, '/');
        if (path && strncmp(rest, " r-", 3) == 0) {
            segment.offset = strtoull(rest + strlen(" r--p"), NULL, 16);
            segment.file = open_library(strsep(&path, "\n"));
        }
    }
    free(line);
    if (maps)
        fclose(maps);
    return segment;
}

static void leave_segment(const struct segment *segment)
{
    if (segment->file >= 0)
        close(segment->file);
}

static bool read_part(void *source, uint64_t offset, void *to, size_t size)
{
    const struct fatbin *fatbin = source;

    return offset + size <= fatbin->most_size &&
           pread(fatbin->file, to, size, (off_t)(fatbin->offset + offset)) == (ssize_t)size;
}

/* False if it may have code that stays unknown. It is unpacked into a mapping, since malloc would
 * go on holding that much, as would a forked worker. */
static bool read_fatbin(struct fatbin fatbin, unsigned architecture)
{
    struct packed_cubin cubin;
    enum fatbin_finding finding = fatbin_find_cubin(read_part, &fatbin, architecture, &cubin);

    if (finding != FATBIN_HAS_CUBIN)
        return finding == FATBIN_CANNOT_RUN;
    size_t size = cubin.unpacked_size + cubin.size;
    char *room = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return false;
    madvise(room, size, MADV_DONTFORK);
    char *packed = room + cubin.unpacked_size;
    bool is_unpacked =
        read_part(&fatbin, cubin.offset, packed, cubin.size) && fatbin_unpack(&cubin, packed, room);
    if (is_unpacked)
        known_cubins_read(room, cubin.unpacked_size);
    munmap(room, size);
    return is_unpacked;
}

static void *read_all(void *unused)
{
    struct segment segment = {.file = -1};

    (void)unused;
    for (uintptr_t address; (address = (uintptr_t)next_fatbin()); done++) {
        if (address < segment.start || address >= segment.end) {
            leave_segment(&segment);
            segment = segment_at(address);
        }
        struct fatbin fatbin = {segment.file, segment.offset + (address - segment.start),
                                segment.end - address};
        for (size_t i = 0; i < architecture_count; i++)
            if (fatbin.file < 0 || !read_fatbin(fatbin, architectures[i]))
                has_unreadable = true;
    }
    leave_segment(&segment);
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
    if (!has_unread() || atomic_exchange(&is_reading, true))
        return;
    awaited_since = 0;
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
