#include "recorder/images.h"

#include <elf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "recorder/attachment.h"
#include "recorder/cubin.h"
#include "recorder/fatbin.h"
#include "recorder/gpu_kinds.h"
#include "recorder/gpu_modules.h"
#include "recorder/kernel_bodies.h"
#include "recorder/known_cubins.h"
#include "recorder/library_code.h"
#include "recorder/writer.h"

enum { LARGEST_FILE = 64 << 20 };

/* Under lazy loading, CUPTI hears of an image only at its first use. By then a CUPTI that came for
 * a window may have gone, unless a graph keeps it. */
static bool is_wanted(void)
{
    bool may_go = gpu_modules_is_late() && !gpu_kinds_have_seen_graph();

    return (!attachment_is_on() || may_go) && !writer_is_closed;
}

/* Only the driver has the code that it compiles from this. cuDNN loads such a kernel in any job. */
static bool note_ptx(const char *text)
{
    static const char entry[] = ".entry", space[] = " \t\r\n", ends[] = " \t\r\n({";
    bool is_noted = strstr(text, ".version");

    while (is_noted && (text = strstr(text, entry))) {
        text += strlen(entry);
        text += strspn(text, space);
        is_noted = kernel_bodies_note_unread(text, strcspn(text, ends));
    }
    return is_noted;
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
    else if (!note_ptx(image))
        library_code_note_unreadable();
}

/* It is not mapped, since a compiler's cache can be rewritten at any time. */
static bool read_cubin_file(int file)
{
    struct stat status;
    size_t size = fstat(file, &status) == 0 && S_ISREG(status.st_mode) ? (size_t)status.st_size : 0;
    char *bytes = size >= sizeof(Elf64_Ehdr) && size <= LARGEST_FILE ? malloc(size) : NULL;
    bool is_cubin = bytes && read(file, bytes, size) == (ssize_t)size && cubin_size(bytes);

    if (is_cubin)
        known_cubins_read(bytes, size);
    free(bytes);
    return is_cubin;
}

void images_read_file(const char *path)
{
    if (!path || !is_wanted())
        return;
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0 || !read_cubin_file(file))
        library_code_note_unreadable();
    if (file >= 0)
        close(file);
}
