#include "interpose/resolve.h"

#include <errno.h>
#include <string.h>

#include "interpose/elf_object.h"
#include "interpose/linked.h"
#include "ranges/memo.h"

/* No page holds the code of two objects, so it stands for the object at no cost. */
enum { PAGE_BITS = 12 };

struct question {
    const char *name, *version;
    uintptr_t page;
};

struct answer {
    void *_Atomic function;
    atomic_uint epoch;
};

DEFINE_MEMO(linked_answers, 8192);
DEFINE_MEMO(beside_answers, 1024);
static atomic_uint epoch;

/* The linker puts these around the library. */
#pragma GCC visibility push(hidden)
extern const char __ehdr_start[], _end[]; // NOLINT(bugprone-reserved-identifier)
#pragma GCC visibility pop

bool resolve_is_ours(const void *address)
{
    return (uintptr_t)__ehdr_start <= (uintptr_t)address && (uintptr_t)address < (uintptr_t)_end;
}

static void *search_linked(const struct question *question, const void *caller)
{
    return linked_find(question->name, question->version, caller);
}

struct beside_search {
    const char *name;
    const void *neighbour;
    size_t candidates;
    void *function;
};

static bool find_beside(const struct elf_object *object, void *data)
{
    struct beside_search *search = data;
    void *function = resolve_is_ours(object->dynamic)
                         ? NULL
                         : elf_find_function(object, search->name, NULL).address;
    bool same_library = function && elf_contains(object, search->neighbour);

    if (function) {
        search->function = function;
        search->candidates = same_library ? 1 : search->candidates + 1;
    }
    return same_library;
}

/* Where the neighbour is another interposer's, the library is known only if there is just one. */
static void *search_beside(const struct question *question, const void *neighbour)
{
    struct beside_search search = {.name = question->name, .neighbour = neighbour};

    elf_visit_objects(find_beside, &search);
    return search.candidates == 1 ? search.function : NULL;
}

static void *remembered(struct memo *answers, const char *name, const char *version,
                        const void *address, void *search(const struct question *, const void *))
{
    struct question question = {name, version, (uintptr_t)address >> PAGE_BITS};
    struct answer *answer = memo_find(answers, &question, sizeof question);
    unsigned now = epoch;

    if (answer && answer->epoch == now)
        return answer->function;

    int saved_errno = errno;
    void *function = search(&question, address);
    bool lasts = function || search == search_beside; /* a missing library may yet be loaded */
    if (lasts && answer) {
        answer->function = function;
        answer->epoch = now;
    } else if (lasts) {
        memo_add(answers, &question, sizeof question, &(struct answer){function, now},
                 sizeof *answer);
    }
    errno = saved_errno;
    return function;
}

void *resolve_linked(const char *name, const char *version, const void *caller)
{
    return remembered(&linked_answers, name, version, caller, search_linked);
}

void *resolve_beside(const char *name, const void *function)
{
    return remembered(&beside_answers, name, NULL, function, search_beside);
}

void resolve_forget(void)
{
    epoch++;
}
