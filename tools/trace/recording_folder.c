#include "tools/trace/recording_folder.h"

#include <dirent.h>
#include <errno.h>

#include "tools/base/map.h"
#include "tools/base/output.h"
#include "tools/trace/recording_file.h"

static int compare_entries(const void *first, const void *second)
{
    const struct recording_entry *a = first, *b = second;

    return ORDER(a->header.rank, b->header.rank)
               ?: ORDER(a->header.start_since_1970, b->header.start_since_1970)
                      ?: strcmp(a->path, b->path);
}

static void list_entries(struct recording_folder *folder, const char *path)
{
    DIR *listing = opendir(path);
    const char *slash = *path && path[strlen(path) - 1] == '/' ? "" : "/";

    if (!listing && errno != ENOENT)
        fail(EXIT_TROUBLE, "cannot read %s: %s", path, strerror(errno));
    for (const struct dirent *found; listing && (found = readdir(listing));) {
        /* Hidden ones are such as macOS's "._" twins and rsync's unfinished copies. */
        if (found->d_name[0] == '.' || !has_extension(found->d_name, RECORDING_SUFFIX))
            continue;
        struct recording_entry entry = {.path = formatted("%s%s%s", path, slash, found->d_name)};
        if (recording_read_header(entry.path, &entry.header))
            VECTOR_ADD(folder->entries, entry);
        else
            VECTOR_ADD(folder->unreadable, entry.path);
    }
    if (listing)
        closedir(listing);
    VECTOR_SORT(folder->entries, compare_entries);
}

static bool is_of_launch(const struct recording_header *a, const struct recording_header *b)
{
    return a->rank >= 0 && b->rank >= 0 && strcmp(a->launch, b->launch) == 0;
}

/* Some launchers say the same of each launch. A rank that left no file in the latest must not get
 * an earlier one's, which lies nearer to the launch before. Another host's clock is trusted only
 * for a rank that has missed a launch. */
static int64_t find_parting(const struct recording_folder *folder,
                            const struct recording_header *latest)
{
    int64_t before = 0;

    VECTOR_EACH (entry, folder->entries) {
        const struct recording_header *each = &entry->header;
        if (is_of_launch(each, latest) && each->rank == latest->rank &&
            strcmp(each->family, latest->family) != 0 && strcmp(each->host, latest->host) == 0)
            before = each->start_since_1970;
    }
    return before ? before + (latest->start_since_1970 - before) / 2 : 0;
}

/* How many launches like the latest each rank has taken part in. */
static struct map count_launches(const struct recording_folder *folder,
                                 const struct recording_header *latest)
{
    struct map families = {0}, launches = {0};

    VECTOR_EACH (entry, folder->entries) {
        const struct recording_header *each = &entry->header;
        if (is_of_launch(each, latest) &&
            !(*(int *)map_at(&families, each->family, strlen(each->family), sizeof(int)))++)
            ++*MAP_AT(&launches, int, each->rank);
    }
    return launches;
}

/* A run is its ranks' latest families. With no launcher it is one family. */
static void choose_run(struct recording_folder *folder, const struct recording_header *latest)
{
    struct map families = {0}, ranks = {0}, launches = count_launches(folder, latest);
    int64_t parting = find_parting(folder, latest);

    map_at(&families, latest->family, strlen(latest->family), 0);
    for (size_t i = folder->entries.count; i-- > 0;) {
        const struct recording_header *each = &folder->entries.items[i].header;
        bool has_missed_one =
            *MAP_AT(&launches, int, each->rank) < *MAP_AT(&launches, int, latest->rank);
        bool is_stale = each->start_since_1970 < parting &&
                        (has_missed_one || strcmp(each->host, latest->host) == 0);
        if (is_of_launch(each, latest) && !is_stale && !(*MAP_AT(&ranks, int, each->rank))++)
            map_at(&families, each->family, strlen(each->family), 0);
    }
    VECTOR_EACH (entry, folder->entries) {
        entry->is_chosen = map_find(&families, entry->header.family, strlen(entry->header.family));
        folder->left_out += !entry->is_chosen;
    }
}

struct recording_folder recording_folder_read(const char *path)
{
    struct recording_folder folder = {0};
    const struct recording_header *latest = NULL;

    list_entries(&folder, path);
    VECTOR_EACH (entry, folder.entries)
        if (!latest || entry->header.start_since_1970 > latest->start_since_1970)
            latest = &entry->header;
    if (latest)
        choose_run(&folder, latest);
    return folder;
}

void recording_folder_free(struct recording_folder *folder)
{
    VECTOR_EACH (entry, folder->entries)
        free(entry->path);
    VECTOR_EACH (path, folder->unreadable)
        free(*path);
    free(folder->entries.items);
    free(folder->unreadable.items);
}
