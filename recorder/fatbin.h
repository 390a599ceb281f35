/* Finds a GPU's cubin in a fatbin, which holds a module's code for several architectures.
 *
 * NVIDIA documents only the wrapper, in fatbinary_section.h. The rest is as the fatbinary of
 * CUDA 13 writes it, and the tests make theirs with that.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct packed_cubin {
    uint64_t offset; /* in the fatbin */
    size_t size, unpacked_size;
    enum { PACKED_PLAIN, PACKED_BY_LZ4, PACKED_BY_ZSTD } method;
};

/* For an image that the driver has loaded. NULL unless it is a fatbin, or the runtime's wrapper of
 * one. */
const void *fatbin_of_image(const void *image);

enum fatbin_finding {
    FATBIN_HAS_CUBIN,
    FATBIN_CANNOT_RUN, /* it is for other GPUs alone, as some of NCCL's are */
    FATBIN_UNREADABLE, /* it is damaged, or the driver has to compile it */
};

/* Gives bytes from that offset in a fatbin. False if they are not all there. */
typedef bool fatbin_reader(void *source, uint64_t offset, void *to, size_t size);

/* The one that the driver loads on a GPU whose architecture is, say, 90. It takes any bytes. */
enum fatbin_finding fatbin_find_cubin(fatbin_reader *read, void *source, unsigned architecture,
                                      struct packed_cubin *found);

/* `to` has room for the unpacked size. False for damaged bytes. */
bool fatbin_unpack(const struct packed_cubin *cubin, const void *bytes, void *to);
