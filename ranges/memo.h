/* A bounded table that only grows, shared by all threads with no lock.
 *
 * Nothing is ever freed or moved, so a value stays valid through fork and exit.
 */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A job's own code empties the caches between two calls, so the cost of a look-up is the pages and
 * lines that it touches. A key goes in the few near slots if one is free, and else in the far ones.
 */
enum { MEMO_NEAR_SLOTS = 1024 };

struct memo {
    _Atomic uintptr_t *slots; /* near, then far. Each is an entry's address and a tag, or 0 */
    size_t far_count;         /* a power of two; at most half of them get used */
    atomic_size_t used;
};

#define DEFINE_MEMO(name, entries)                                                                 \
    static _Alignas(64) _Atomic uintptr_t name##_slots[MEMO_NEAR_SLOTS + 2 * (entries)];           \
    static struct memo name = {.slots = name##_slots, .far_count = (size_t)2 * (entries)}

uint64_t memo_hash(const void *bytes, size_t size);

void *memo_find(struct memo *memo, const void *key, size_t key_size);

/* Stores a copy of the value and returns it, or returns the one that another thread stored first.
 * NULL when the table is full or memory is. */
void *memo_add(struct memo *memo, const void *key, size_t key_size, const void *value,
               size_t value_size);

bool memo_is_full(struct memo *memo);

/* Folds one more word into a hash. */
static inline uint64_t memo_mix(uint64_t hash, uint64_t word)
{
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}
