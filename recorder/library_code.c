#include "recorder/library_code.h"

#include <link.h>
#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "recorder/devices.h"
#include "recorder/fatbin.h"
#include "recorder/known_cubins.h"
#include "recorder/writer.h"

/* PyTorch, cuBLAS and cuDNN have about 5,000 in all. */
enum { MAX_FATBINS = 1 << 14 };

static const void *_Atomic fatbins[MAX_FATBINS];
static _Atomic size_t noted, done;

static unsigned architectures[MAX_DEVICES];
static _Atomic size_t architecture_count;

/* Held while one is read. A fork waits for it, or its child could inherit the loader's lock. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool holds_forks;

struct copy {
    const void *fatbin;
    unsigned architecture;
    struct packed_cubin cubin;
    char *room; /* for the cubin, then its packed bytes; malloc would go on holding so much */
};

static void take_lock(void)
{
    pthread_mutex_lock(&lock);
}

static void drop_lock(void)
{
    pthread_mutex_unlock(&lock);
}

static void hold_forks(void)
{
    holds_forks = pthread_atfork(take_lock, drop_lock, drop_lock) == 0;
}

void library_code_note(const void *fatbin)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, hold_forks);
    size_t place = holds_forks ? noted++ : MAX_FATBINS;
    if (place < MAX_FATBINS)
        fatbins[place] = fatbin;
}

static size_t room_for(const struct packed_cubin *cubin)
{
    return cubin->unpacked_size + cubin->size;
}

static void copy_cubin(struct copy *copy, size_t readable)
{
    struct packed_cubin *cubin = &copy->cubin;

    if (!fatbin_find_cubin(copy->fatbin, readable, copy->architecture, cubin))
        return;
    char *room =
        mmap(NULL, room_for(cubin), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (room == MAP_FAILED)
        return;
    cubin->bytes = memcpy(room + cubin->unpacked_size, cubin->bytes, cubin->size);
    copy->room = room;
}

/* The library cannot be unloaded meanwhile. That holds up the loader, so unpacking comes later. */
static int copy_from_library(struct dl_phdr_info *library, size_t size, void *context)
{
    struct copy *copy = context;

    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &library->dlpi_phdr[i];
        uintptr_t offset = (uintptr_t)copy->fatbin - library->dlpi_addr - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_R && offset < segment->p_filesz) {
            copy_cubin(copy, segment->p_filesz - offset);
            return true;
        }
    }
    return false;
}

static void read_fatbin(const void *fatbin, unsigned architecture)
{
    struct copy copy = {.fatbin = fatbin, .architecture = architecture};

    dl_iterate_phdr(copy_from_library, &copy);
    if (!copy.room)
        return;
    if (fatbin_unpack(&copy.cubin, copy.room))
        known_cubins_read_earlier(copy.room, copy.cubin.unpacked_size);
    munmap(copy.room, room_for(&copy.cubin));
}

static const void *next_fatbin(void)
{
    size_t place = done;

    return place < MAX_FATBINS && !writer_is_closed ? fatbins[place] : NULL;
}

void library_code_find_gpus(void)
{
    if (!architecture_count && next_fatbin())
        architecture_count = devices_architectures(architectures);
}

bool library_code_read_for(int64_t duration_ns)
{
    if (!architecture_count || !next_fatbin())
        return false;
    for (int64_t start = clock_now(); next_fatbin() && clock_now() - start < duration_ns;) {
        take_lock();
        const void *fatbin = next_fatbin();
        for (size_t i = 0; fatbin && i < architecture_count; i++)
            read_fatbin(fatbin, architectures[i]);
        done += fatbin != NULL;
        drop_lock();
    }
    return next_fatbin();
}

void library_code_read_all(void)
{
    library_code_read_for(INT64_MAX);
}
