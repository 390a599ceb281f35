/* Any bytes can be read as a fatbin, and its cubin unpacked. */
#include "fuzz.h"
#include "recorder/fatbin.h"

enum { MOST_UNPACKED = 1 << 20 };

struct input {
    const uint8_t *bytes;
    size_t size;
};

static bool read_part(void *source, uint64_t offset, void *to, size_t size)
{
    const struct input *input = source;

    REQUIRE(offset + size >= offset);
    return offset + size <= input->size && memcpy(to, input->bytes + offset, size);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct input input = {bytes, size};
    struct packed_cubin cubin;

    if (fatbin_find_cubin(read_part, &input, 90, &cubin) != FATBIN_HAS_CUBIN || cubin.size > size ||
        cubin.unpacked_size > MOST_UNPACKED)
        return 0;
    char *packed = malloc(cubin.size), *unpacked = malloc(cubin.unpacked_size);
    REQUIRE(packed && unpacked);
    if (read_part(&input, cubin.offset, packed, cubin.size))
        fatbin_unpack(&cubin, packed, unpacked);
    free(packed);
    free(unpacked);
    return 0;
}
