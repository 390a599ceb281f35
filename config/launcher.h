/* What torchrun, mpirun or srun has told this process, through its environment. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { LAUNCHER_UNKNOWN = -1, LAUNCH_NAME_SIZE = 256 };

/* All three are LAUNCHER_UNKNOWN outside a launcher, and the counts may be inside one. */
struct launcher {
    int64_t rank, ranks;
    int64_t local_ranks; /* on this machine, at most */
};

struct launcher launcher_from_environment(void);

/* Text that all ranks of one launch share, and other launches as far as the launcher tells them
 * apart. Empty outside a launcher. */
void launcher_name_launch(char *name, size_t size);
