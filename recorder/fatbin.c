#include "recorder/fatbin.h"

#include <lz4.h>
#include <stdint.h>
#include <string.h>
#include <zstd.h>

static const char wrapper_magic[] = "\xb1\x43\x62\x46", fatbin_magic[] = "\x50\xed\x55\xba";

struct wrapper {
    char magic[4];
    uint32_t version;
    const void *fatbin;
};

struct header {
    char magic[4];
    uint16_t version, header_size;
    uint64_t size; /* of the entries that follow */
};

struct entry {
    uint16_t kind, version;
    uint32_t header_size;
    uint64_t size; /* of what follows the header, with padding */
    uint32_t packed_size, unused[2], architecture, name[2];
    uint64_t flags, more_unused, unpacked_size;
};

enum { ENTRY_OF_CUBIN = 2 };
enum { BY_LZ4 = 1 << 13, BY_ZSTD = 1 << 15, FOR_ONE_ARCHITECTURE = 1 << 20, FOR_FAMILY = 1 << 21 };

/* NCCL's takes 105 MB. */
enum { LARGEST_CUBIN = 256 << 20 };

/* An image of PTX can be shorter than a magic number. */
const void *fatbin_of_image(const void *image)
{
    struct wrapper wrapper;

    if (strncmp(image, wrapper_magic, sizeof wrapper.magic) == 0) {
        memcpy(&wrapper, image, sizeof wrapper);
        return wrapper.fatbin;
    }
    return strncmp(image, fatbin_magic, sizeof wrapper.magic) == 0 ? image : NULL;
}

/* Code runs on its own major version, from its minor one up. The driver takes the latest, and of
 * those the most special: sm_90a before sm_90. 0 for code that cannot run. */
static unsigned fitness_of(const struct entry *entry, unsigned architecture)
{
    bool is_for_one = entry->flags & FOR_ONE_ARCHITECTURE;

    if (entry->kind != ENTRY_OF_CUBIN || entry->architecture / 10 != architecture / 10 ||
        entry->architecture > architecture || (is_for_one && entry->architecture != architecture))
        return 0;
    return 3 * entry->architecture + (is_for_one ? 3 : entry->flags & FOR_FAMILY ? 2 : 1);
}

static struct packed_cubin cubin_of(const struct entry *entry, uint64_t offset)
{
    if (!(entry->flags & (BY_LZ4 | BY_ZSTD)))
        return (struct packed_cubin){offset, entry->size, entry->size, PACKED_PLAIN};
    return (struct packed_cubin){offset, entry->packed_size <= entry->size ? entry->packed_size : 0,
                                 entry->unpacked_size,
                                 entry->flags & BY_LZ4 ? PACKED_BY_LZ4 : PACKED_BY_ZSTD};
}

static bool is_fit_size(size_t size)
{
    return size && size <= LARGEST_CUBIN;
}

enum fatbin_finding fatbin_find_cubin(fatbin_reader *read, void *source, unsigned architecture,
                                      struct packed_cubin *found)
{
    struct header header;
    struct entry entry;
    unsigned best = 0;
    bool has_source = false;

    if (!read(source, 0, &header, sizeof header) ||
        memcmp(header.magic, fatbin_magic, sizeof header.magic) != 0 || header.size > UINT32_MAX)
        return FATBIN_UNREADABLE;
    for (uint64_t at = header.header_size, left = header.size; left >= sizeof entry;) {
        if (!read(source, at, &entry, sizeof entry) || entry.header_size < sizeof entry ||
            entry.header_size > left || entry.size > left - entry.header_size)
            return FATBIN_UNREADABLE;
        has_source |= entry.kind != ENTRY_OF_CUBIN && entry.architecture <= architecture;
        if (fitness_of(&entry, architecture) > best) {
            best = fitness_of(&entry, architecture);
            *found = cubin_of(&entry, at + entry.header_size);
        }
        at += entry.header_size + entry.size;
        left -= entry.header_size + entry.size;
    }
    if (!best)
        return has_source ? FATBIN_UNREADABLE : FATBIN_CANNOT_RUN;
    return is_fit_size(found->size) && is_fit_size(found->unpacked_size) ? FATBIN_HAS_CUBIN
                                                                         : FATBIN_UNREADABLE;
}

bool fatbin_unpack(const struct packed_cubin *cubin, const void *bytes, void *to)
{
    size_t size = cubin->unpacked_size;

    switch (cubin->method) {
    case PACKED_BY_LZ4:
        return LZ4_decompress_safe(bytes, to, (int)cubin->size, (int)size) == (int)size;
    case PACKED_BY_ZSTD: return ZSTD_decompress(to, size, bytes, cubin->size) == size;
    default: memcpy(to, bytes, size); return true;
    }
}
