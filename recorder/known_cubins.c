#include "recorder/known_cubins.h"

#include <pthread.h>

#include "base/memo.h"
#include "recorder/kernel_bodies.h"

enum { MAX_CUBINS = 1 << 16, MODULE_SLOTS = 1 << 13 };

/* Code that is made at run time can differ in a few bits, and is hashed whole. A larger cubin is a
 * library's, which its size and pieces from all over it tell from any other. */
enum { MOST_HASHED_WHOLE = 1 << 20, PIECES = 1024, PIECE_SIZE = 64 };

DEFINE_MEMO(numbers, MAX_CUBINS);

/* Held while a cubin is read, so that no number is given out before its kernels are known. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

/* A module's id above its cubin's number. A module that loses its slot is met again. */
static _Atomic uint64_t modules[MODULE_SLOTS];

static uint64_t hash_of(const char *bytes, size_t size)
{
    uint64_t hash = 0;

    if (size <= MOST_HASHED_WHOLE)
        return memo_hash(bytes, size);
    for (size_t piece = 0; piece < PIECES; piece++)
        hash = memo_mix(hash, memo_hash(bytes + piece * (size / PIECES), PIECE_SIZE));
    return hash;
}

uint32_t known_cubins_read(const void *bytes, size_t size)
{
    static uint32_t count;
    uint64_t key[] = {size, hash_of(bytes, size)};

    pthread_mutex_lock(&lock);
    const uint32_t *known = memo_find(&numbers, key, sizeof key);
    uint32_t number = known ? *known : ++count;
    if (!known) {
        kernel_bodies_add(bytes, size, number);
        memo_add(&numbers, key, sizeof key, &number, sizeof number);
    }
    pthread_mutex_unlock(&lock);
    return number;
}

void known_cubins_note_module(uint32_t module, uint32_t number)
{
    modules[module % MODULE_SLOTS] = (uint64_t)module << 32 | number;
}

uint32_t known_cubins_number_of(uint32_t module)
{
    uint64_t slot = modules[module % MODULE_SLOTS];

    return slot >> 32 == module ? (uint32_t)slot : 0;
}

void known_cubins_forget_modules(void)
{
    for (size_t i = 0; i < MODULE_SLOTS; i++)
        atomic_store_explicit(&modules[i], 0, memory_order_relaxed);
}
