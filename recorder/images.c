#include "recorder/images.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/attachment.h"
#include "recorder/cubin.h"
#include "recorder/fatbin.h"
#include "recorder/known_cubins.h"
#include "recorder/library_code.h"
#include "recorder/writer.h"

enum { LARGEST_FILE = 64 << 20 };

static bool is_wanted(void)
{
    return !attachment_is_on() && !writer_is_closed;
}

void images_read(const void *image)
{
    if (!image || !is_wanted())
        return;
    const void *fatbin = fatbin_of_image(image);
    size_t size = cubin_size(image);
    if (fatbin)
        library_code_note(fatbin);
    else if (size)
        known_cubins_read(image, size);
}

/* It is not mapped, since a compiler's cache can be rewritten at any time. */
void images_read_file(const char *path)
{
    int file = path && is_wanted() ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
    struct stat status;

    if (file < 0)
        return;
    size_t size = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    char *bytes = size && size <= LARGEST_FILE ? malloc(size) : NULL;
    if (bytes && read(file, bytes, size) == (ssize_t)size)
        known_cubins_read(bytes, size);
    free(bytes);
    close(file);
}
