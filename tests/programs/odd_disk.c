/* A preload that changes what kind of disk files are on.
 *
 *     DISK_IS_REMOTE  it is NFS, and otherwise ext4
 *     DISK_SIZE       no file can grow past this many bytes
 *     DISK_FREE_MB    how much of its terabyte it says is free
 */
#include <limits.h>
#include <linux/magic.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "standin.h"

static long long disk_size(void)
{
    return standin_number("DISK_SIZE", LLONG_MAX);
}

int fstatfs64(int descriptor, struct statfs64 *disk)
{
    (void)descriptor;
    *disk =
        (struct statfs64){.f_type = getenv("DISK_IS_REMOTE") ? NFS_SUPER_MAGIC : EXT4_SUPER_MAGIC,
                          .f_bsize = 1 << 20,
                          .f_blocks = 1 << 20,
                          .f_bavail = standin_number("DISK_FREE_MB", 1 << 20)};
    return 0;
}

int posix_fallocate64(int descriptor, off_t offset, off_t size)
{
    if (getenv("DISK_IS_REMOTE"))
        abort(); /* only a file that is to be mapped needs it */
    if (offset + size > disk_size())
        return ENOSPC;
    return syscall(SYS_ftruncate, descriptor, offset + size) ? errno : 0;
}

/* As on a real disk, what fits is written. */
ssize_t pwrite64(int descriptor, const void *bytes, size_t size, off_t offset)
{
    if (offset < disk_size())
        return syscall(SYS_pwrite64, descriptor, bytes, MIN(size, (size_t)(disk_size() - offset)),
                       offset);
    errno = ENOSPC;
    return -1;
}
