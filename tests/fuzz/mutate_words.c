/* A recording is made of 8-byte words, and little of it outlives a change that shifts them. */
#include "fuzz.h"

/* NULL in a build that only replays seeds, where nothing is mutated. */
__attribute__((weak)) size_t LLVMFuzzerMutate(uint8_t *bytes, size_t size, size_t room);

size_t LLVMFuzzerCustomMutator(uint8_t *bytes, size_t size, size_t room, unsigned seed)
{
    static const int64_t edges[] = {0, 1, -1, (INT64_C(1) << 58) - 1, INT64_MAX, INT64_MIN};
    size_t words = size / sizeof(int64_t);

    if (words < 2 || rand_r(&seed) % 4 == 0)
        return LLVMFuzzerMutate(bytes, size, room);

    size_t to = (size_t)rand_r(&seed) % words, from = (size_t)rand_r(&seed) % words;
    size_t left = words - (to > from ? to : from);
    uint8_t *word = bytes + 8 * to;
    switch (rand_r(&seed) % 4) {
    case 0: memcpy(word, &edges[(size_t)rand_r(&seed) % (sizeof edges / 8)], 8); break;
    case 1: memcpy(word, bytes + 8 * from, 8); break;
    case 2: memmove(word, bytes + 8 * from, 8 * (1 + (size_t)rand_r(&seed) % 12 % left)); break;
    default: LLVMFuzzerMutate(word, 8, 8);
    }
    return size;
}
