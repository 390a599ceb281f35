/* What a kernel's name says of Tensor Cores and communication, by tools/data/kernel-families.txt.
 */
#pragma once

enum family {
    FAMILY_UNKNOWN,
    FAMILY_TENSOR, /* runs matrix instructions */
    FAMILY_PLAIN,  /* multiplies matrices without them */
    FAMILY_OTHER,
    FAMILY_COUNT
};

enum traffic { TRAFFIC_NONE, TRAFFIC_COLLECTIVE, TRAFFIC_POINT_TO_POINT };

enum family family_of(const char *qualified_name);
enum traffic traffic_of(const char *qualified_name);

/* "yes", "no" or "unknown". */
const char *family_verdict(enum family family);
