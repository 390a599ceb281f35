/* Any bytes can be read as a fatbin, and the cubin that they give lies within them. */
#include "fuzz.h"
#include "recorder/fatbin.h"

enum { MOST_UNPACKED = 1 << 20 };

/* The copy is at an odd address, and a read past its end is caught. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    char *block = malloc(size + 1);
    struct packed_cubin cubin;

    REQUIRE(block);
    const char *start = memcpy(block + 1, bytes, size);
    if (fatbin_find_cubin(start, size, 90, &cubin) == FATBIN_HAS_CUBIN) {
        const char *packed = cubin.bytes;
        char *unpacked = cubin.unpacked_size <= MOST_UNPACKED ? malloc(cubin.unpacked_size) : NULL;
        REQUIRE(packed >= start && cubin.size <= (size_t)(start + size - packed));
        if (unpacked)
            fatbin_unpack(&cubin, unpacked);
        free(unpacked);
    }
    free(block);
    return 0;
}
