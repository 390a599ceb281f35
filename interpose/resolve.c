#include "interpose/resolve.h"

#include <errno.h>
#include <string.h>

#include "interpose/elf_object.h"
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

static bool is_us(const struct elf_object *object)
{
    return elf_contains(object, __ehdr_start);
}

/* How sure we are that the loader would have picked a library. The first of the surest wins. */
enum evidence { ABSENT, LOADED, NEEDED, BOUND, PRELOADED };

struct linked_search {
    const struct question *question;
    struct elf_object caller; /* left empty on the first pass */
    bool past_us, past_libc;
    size_t candidates;
    enum evidence best;
    void *function;
};

static enum evidence evidence_for(const struct linked_search *search,
                                  const struct elf_object *library)
{
    const struct elf_object *caller = &search->caller;

    if (!search->past_libc) /* loaded at the start, so global and ahead of any that follow */
        return PRELOADED;
    if (!caller->dynamic)
        return LOADED;
    if (elf_is_bound_to(caller, library, search->question->name))
        return BOUND;
    return caller->base == library->base || elf_needs(caller, library) ? NEEDED : LOADED;
}

static bool weigh_library(const struct elf_object *object, void *data)
{
    struct linked_search *search = data;
    const struct question *question = search->question;

    /* A definition ahead of ours has had the call already, and passed it on to us. */
    if (!search->past_us) {
        search->past_us = is_us(object);
        return false;
    }
    search->past_libc |= strcmp(elf_soname(object), "libc.so.6") == 0;
    void *function = elf_find_function(object, question->name, question->version).address;
    enum evidence evidence = function ? evidence_for(search, object) : ABSENT;
    search->candidates += function != NULL;
    if (evidence > search->best) {
        search->best = evidence;
        search->function = function;
    }
    return search->best >= BOUND;
}

/* Wheels bring private copies of cudart and NCCL, and a call into the wrong copy fails. The loader
 * does not say which libraries are global, but the caller's other references show what it chose. */
static void *search_linked(const struct question *question, const void *caller)
{
    struct linked_search search = {.question = question};

    elf_visit_objects(weigh_library, &search);
    if (search.candidates > 1) {
        search = (struct linked_search){.question = question};
        elf_find_object(caller, &search.caller);
        elf_visit_objects(weigh_library, &search);
    }
    return search.function;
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
    void *function = is_us(object) ? NULL : elf_find_function(object, search->name, NULL).address;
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
    if (function && answer) {
        answer->function = function;
        answer->epoch = now;
    } else if (function) {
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
