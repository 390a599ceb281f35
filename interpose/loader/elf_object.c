#include "interpose/loader/elf_object.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"
#include "interpose/loader/routes.h"

enum { VERSION_HIDDEN = 0x8000, FUNCTION_TYPES = 1 << STT_FUNC | 1 << STT_NOTYPE };

struct visitor {
    bool (*visit)(const struct elf_object *, void *);
    void *context;
};

static void *pointer_to(uintptr_t address)
{
    return (void *)address; // NOLINT(performance-no-int-to-ptr): ELF keeps addresses as integers
}

static int visit_one(struct dl_phdr_info *info, size_t size, void *data)
{
    const struct visitor *visitor = data;
    struct elf_object object = {.path = info->dlpi_name,
                                .base = info->dlpi_addr,
                                .start = UINTPTR_MAX,
                                .segments = info->dlpi_phdr,
                                .segment_count = info->dlpi_phnum,
                                .loads = info->dlpi_adds};

    (void)size;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = object.base + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            object.dynamic = pointer_to(start);
        if (segment->p_type == PT_LOAD && start < object.start)
            object.start = start;
    }
    return object.dynamic && visitor->visit(&object, visitor->context);
}

/* fork waits for our visits: a child would inherit the loader's lock held, and hang in dlopen. */
static pthread_rwlock_t visits = PTHREAD_RWLOCK_INITIALIZER;
static PRELOAD_THREAD_LOCAL bool is_forking; /* the job's own fork handlers may call a hook */

/* A visit may be waiting for a thread of the job's, and that for the GIL of the one that forks. */
static void before_fork(void)
{
    struct timespec end = clock_deadline(3 * SECOND);

    is_forking = pthread_rwlock_timedwrlock(&visits, &end) == 0;
}

static void after_fork_in_parent(void)
{
    if (is_forking)
        pthread_rwlock_unlock(&visits);
    is_forking = false;
}

static void after_fork_in_child(void)
{
    is_forking = false;
    visits = (pthread_rwlock_t)PTHREAD_RWLOCK_INITIALIZER;
}

static void guard_fork(void)
{
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

void elf_visit_objects(bool (*visit)(const struct elf_object *, void *), void *context)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, guard_fork);
    bool locked = !is_forking && pthread_rwlock_rdlock(&visits) == 0;
    dl_iterate_phdr(visit_one, &(struct visitor){visit, context});
    if (locked)
        pthread_rwlock_unlock(&visits);
}

bool elf_contains(const struct elf_object *object, const void *address)
{
    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t start = object->base + segment->p_vaddr;
        if (segment->p_type == PT_LOAD && (uintptr_t)address - start < segment->p_memsz)
            return true;
    }
    return false;
}

struct object_search {
    const void *address;
    struct elf_object found;
};

static bool keep_if_containing(const struct elf_object *object, void *data)
{
    struct object_search *search = data;

    if (elf_contains(object, search->address))
        search->found = *object;
    return search->found.dynamic != NULL;
}

bool elf_find_object(const void *address, struct elf_object *object)
{
    struct object_search search = {.address = address};

    elf_visit_objects(keep_if_containing, &search);
    *object = search.found;
    return object->dynamic != NULL;
}

static uintptr_t dynamic_value(const struct elf_object *object, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = object->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader turns some of these offsets into addresses, and leaves others, and all the vDSO's. */
static const void *dynamic_table(const struct elf_object *object, ElfW(Sxword) tag)
{
    uintptr_t value = dynamic_value(object, tag);
    return value ? pointer_to(value < object->start ? value + object->base : value) : NULL;
}

static const char *string_at(const struct elf_object *object, size_t offset)
{
    return (const char *)dynamic_table(object, DT_STRTAB) + offset;
}

static const char *version_name(const struct elf_object *object, unsigned index)
{
    const char *at = index > VER_NDX_GLOBAL ? dynamic_table(object, DT_VERDEF) : NULL;

    while (at) {
        const ElfW(Verdef) *definition = (const void *)at;
        if (definition->vd_ndx == index)
            return string_at(object, ((const ElfW(Verdaux) *)(at + definition->vd_aux))->vda_name);
        at = definition->vd_next ? at + definition->vd_next : NULL;
    }
    return NULL;
}

const char *elf_first_version(const struct elf_object *object)
{
    return version_name(object, VER_NDX_GLOBAL + 1);
}

struct wanted {
    const char *name, *version;
    unsigned types; /* a bit for each STT_ value */
};

static struct elf_symbol symbol_if_wanted(const struct elf_object *object, size_t index,
                                          const struct wanted *wanted)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(object, DT_SYMTAB) + index;
    const ElfW(Half) *versions = dynamic_table(object, DT_VERSYM);

    if (symbol->st_shndx == SHN_UNDEF || !(wanted->types >> ELF64_ST_TYPE(symbol->st_info) & 1) ||
        strcmp(string_at(object, symbol->st_name), wanted->name) != 0)
        return (struct elf_symbol){0};

    unsigned its_index = versions ? versions[index] : VER_NDX_GLOBAL;
    const char *its_version = version_name(object, its_index & ~VERSION_HIDDEN);
    if (wanted->version && its_version ? strcmp(wanted->version, its_version) != 0
                                       : its_index & VERSION_HIDDEN)
        return (struct elf_symbol){0};
    return (struct elf_symbol){pointer_to(object->base + symbol->st_value), its_version};
}

static struct elf_symbol find_by_gnu_hash(const struct elf_object *object, const uint32_t *table,
                                          const struct wanted *wanted)
{
    uint32_t bucket_count = table[0], first_symbol = table[1], bloom_words = table[2], hash = 5381;
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + bloom_words);
    const uint32_t *hashes = buckets + bucket_count;
    struct elf_symbol found = {0};

    for (const char *at = wanted->name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (bool last = index == 0; !last && !found.address; index++) {
        last = hashes[index - first_symbol] & 1;
        if ((hashes[index - first_symbol] | 1) == (hash | 1))
            found = symbol_if_wanted(object, index, wanted);
    }
    return found;
}

static struct elf_symbol find_by_sysv_hash(const struct elf_object *object, const uint32_t *table,
                                           const struct wanted *wanted)
{
    uint32_t bucket_count = table[0], hash = 0;
    const uint32_t *buckets = table + 2, *chain = buckets + bucket_count;
    struct elf_symbol found = {0};

    for (const char *at = wanted->name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found.address;
         index = chain[index])
        found = symbol_if_wanted(object, index, wanted);
    return found;
}

static struct elf_symbol find_symbol(const struct elf_object *object, const struct wanted *wanted)
{
    const uint32_t *gnu = dynamic_table(object, DT_GNU_HASH),
                   *sysv = dynamic_table(object, DT_HASH);

    if (gnu)
        return find_by_gnu_hash(object, gnu, wanted);
    return sysv ? find_by_sysv_hash(object, sysv, wanted) : (struct elf_symbol){0};
}

struct elf_symbol elf_find_function(const struct elf_object *object, const char *name,
                                    const char *version)
{
    return find_symbol(object, &(struct wanted){name, version, FUNCTION_TYPES});
}

bool elf_defines(const struct elf_object *object, const char *name, const char *version)
{
    return find_symbol(object, &(struct wanted){name, version, ~0U}).address != NULL;
}

void *elf_find_variable(const struct elf_object *object, const char *name)
{
    return find_symbol(object, &(struct wanted){name, NULL, 1 << STT_OBJECT}).address;
}

const char *elf_soname(const struct elf_object *object)
{
    uintptr_t offset = dynamic_value(object, DT_SONAME);
    return offset ? string_at(object, offset) : basename(object->path);
}

struct function_search {
    const char *soname, *name;
    void *found;
};

static bool take_from_library(const struct elf_object *object, void *data)
{
    struct function_search *search = data;

    if (strcmp(elf_soname(object), search->soname) != 0)
        return false;
    search->found = elf_find_function(object, search->name, NULL).address;
    return true;
}

void *elf_function_in(const char *soname, const char *name)
{
    struct function_search search = {.soname = soname, .name = name};

    elf_visit_objects(take_from_library, &search);
    return search.found;
}

bool elf_needs(const struct elf_object *user, const struct elf_object *library)
{
    for (const ElfW(Dyn) *entry = user->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp(basename(string_at(user, entry->d_un.d_val)), elf_soname(library)) == 0)
            return true;
    return false;
}

void elf_visit_references(const struct elf_object *object,
                          void (*visit)(const struct elf_object *, const struct elf_reference *))
{
    static const ElfW(Sxword) tags[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = dynamic_table(object, DT_SYMTAB);
    const char *strings = string_at(object, 0);

    for (size_t table = 0; table < 2; table++) {
        const ElfW(Rela) *relocations = dynamic_table(object, tags[table][0]);
        size_t count =
            relocations ? dynamic_value(object, tags[table][1]) / sizeof *relocations : 0;
        bool is_in_plt = table == 0;
        /* The relative relocations come first. They are most of the table, and name no symbol. */
        for (size_t i = is_in_plt ? 0 : dynamic_value(object, DT_RELACOUNT); i < count; i++) {
            size_t symbol = ELF64_R_SYM(relocations[i].r_info);
            uintptr_t place = object->base + relocations[i].r_offset;
            if (symbol && FUNCTION_TYPES >> ELF64_ST_TYPE(symbols[symbol].st_info) & 1 &&
                place % sizeof(void *) == 0)
                visit(object, &(struct elf_reference){strings + symbols[symbol].st_name,
                                                      pointer_to(place), symbol, i, is_in_plt});
        }
    }
}

const char *elf_version_of(const struct elf_object *object, const struct elf_reference *reference)
{
    const ElfW(Half) *versions = dynamic_table(object, DT_VERSYM);
    unsigned index = versions ? versions[reference->symbol] & ~VERSION_HIDDEN : VER_NDX_GLOBAL;

    for (const char *file = dynamic_table(object, DT_VERNEED); file;) {
        const ElfW(Verneed) *needed = (const void *)file;
        const char *at = file + needed->vn_aux;
        for (size_t i = 0; i < needed->vn_cnt; i++) {
            const ElfW(Vernaux) *version = (const void *)at;
            if ((version->vna_other & ~VERSION_HIDDEN) == (int)index)
                return string_at(object, version->vna_name);
            at += version->vna_next;
        }
        file = needed->vn_next ? file + needed->vn_next : NULL;
    }
    return version_name(object, index);
}

void **elf_plt_got(const struct elf_object *object)
{
    return (void **)dynamic_table(object, DT_PLTGOT);
}

bool elf_is_unbound(const struct elf_object *object, const struct elf_reference *reference,
                    const void *value)
{
    void **got = elf_plt_got(object);
    return reference->is_in_plt && got && got[2] && elf_contains(object, value);
}

void elf_rebind(const struct elf_object *object, void **place, void *from, void *to)
{
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)place & -page_size;
    bool is_data = false, is_relro = false;

    for (size_t i = 0; i < object->segment_count; i++) {
        const ElfW(Phdr) *segment = &object->segments[i];
        uintptr_t start = object->base + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_LOAD && start <= (uintptr_t)place && (uintptr_t)place < end)
            is_data = segment->p_flags & PF_W;
        /* The loader rounds both ends down as it makes this part read-only. */
        if (segment->p_type == PT_GNU_RELRO)
            is_relro = (start & -page_size) <= page && page < (end & -page_size);
    }
    if (!is_data ||
        (is_relro && mprotect(pointer_to(page), page_size, PROT_READ | PROT_WRITE) != 0))
        return;
    atomic_compare_exchange_strong((void *_Atomic *)place, &from, to);
    if (is_relro)
        mprotect(pointer_to(page), page_size, PROT_READ);
}
