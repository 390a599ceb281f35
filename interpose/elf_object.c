#include "interpose/elf_object.h"

#include <string.h>

enum { VERSION_HIDDEN = 0x8000 };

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
    struct elf_object object = {
        .path = info->dlpi_name, .base = info->dlpi_addr, .start = UINTPTR_MAX};

    (void)size;
    for (const ElfW(Phdr) *segment = info->dlpi_phdr; segment < info->dlpi_phdr + info->dlpi_phnum;
         segment++) {
        uintptr_t start = object.base + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            object.dynamic = pointer_to(start);
        if (segment->p_type == PT_LOAD && start < object.start)
            object.start = start;
        if (segment->p_type == PT_LOAD && end > object.end)
            object.end = end;
    }
    return object.dynamic && visitor->visit(&object, visitor->context);
}

void elf_visit_objects(bool (*visit)(const struct elf_object *, void *), void *context)
{
    dl_iterate_phdr(visit_one, &(struct visitor){visit, context});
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

static struct elf_function function_if_wanted(const struct elf_object *object, size_t index,
                                              const char *name, const char *version)
{
    const ElfW(Sym) *symbol = (const ElfW(Sym) *)dynamic_table(object, DT_SYMTAB) + index;
    const ElfW(Half) *versions = dynamic_table(object, DT_VERSYM);

    if (symbol->st_shndx == SHN_UNDEF || ELF64_ST_TYPE(symbol->st_info) > STT_FUNC ||
        strcmp(string_at(object, symbol->st_name), name) != 0)
        return (struct elf_function){0};

    unsigned its_index = versions ? versions[index] : VER_NDX_GLOBAL;
    const char *its_version = version_name(object, its_index & ~VERSION_HIDDEN);
    if (version && its_version ? strcmp(version, its_version) != 0 : its_index & VERSION_HIDDEN)
        return (struct elf_function){0};
    return (struct elf_function){pointer_to(object->base + symbol->st_value), its_version};
}

static struct elf_function find_by_gnu_hash(const struct elf_object *object, const uint32_t *table,
                                            const char *name, const char *version)
{
    uint32_t bucket_count = table[0], first_symbol = table[1], bloom_words = table[2], hash = 5381;
    const uint32_t *buckets = (const uint32_t *)((const ElfW(Addr) *)(table + 4) + bloom_words);
    const uint32_t *hashes = buckets + bucket_count;
    struct elf_function found = {0};

    for (const char *at = name; *at; at++)
        hash = hash * 33 + (unsigned char)*at;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    for (bool last = index == 0; !last && !found.address; index++) {
        last = hashes[index - first_symbol] & 1;
        if ((hashes[index - first_symbol] | 1) == (hash | 1))
            found = function_if_wanted(object, index, name, version);
    }
    return found;
}

static struct elf_function find_by_sysv_hash(const struct elf_object *object, const uint32_t *table,
                                             const char *name, const char *version)
{
    uint32_t bucket_count = table[0], hash = 0;
    const uint32_t *buckets = table + 2, *chain = buckets + bucket_count;
    struct elf_function found = {0};

    for (const char *at = name; *at; at++) {
        hash = (hash << 4) + (unsigned char)*at;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index && !found.address;
         index = chain[index])
        found = function_if_wanted(object, index, name, version);
    return found;
}

struct elf_function elf_find_function(const struct elf_object *object, const char *name,
                                      const char *version)
{
    const uint32_t *gnu = dynamic_table(object, DT_GNU_HASH),
                   *sysv = dynamic_table(object, DT_HASH);

    if (gnu)
        return find_by_gnu_hash(object, gnu, name, version);
    return sysv ? find_by_sysv_hash(object, sysv, name, version) : (struct elf_function){0};
}

const char *elf_soname(const struct elf_object *object)
{
    uintptr_t offset = dynamic_value(object, DT_SONAME);
    return offset ? string_at(object, offset) : basename(object->path);
}

bool elf_needs(const struct elf_object *user, const struct elf_object *library)
{
    for (const ElfW(Dyn) *entry = user->dynamic; entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED &&
            strcmp(basename(string_at(user, entry->d_un.d_val)), elf_soname(library)) == 0)
            return true;
    return false;
}

static const char *without_underscores(const char *name)
{
    return name + strspn(name, "_");
}

bool elf_is_bound_to(const struct elf_object *user, const struct elf_object *library,
                     const char *like)
{
    static const ElfW(Sxword) tags[][2] = {{DT_JMPREL, DT_PLTRELSZ}, {DT_RELA, DT_RELASZ}};
    const ElfW(Sym) *symbols = dynamic_table(user, DT_SYMTAB);
    const char *strings = string_at(user, 0), *prefix = without_underscores(like);

    for (size_t table = 0; table < 2; table++) {
        const ElfW(Rela) *relocations = dynamic_table(user, tags[table][0]);
        size_t count = relocations ? dynamic_value(user, tags[table][1]) / sizeof *relocations : 0;
        for (size_t i = 0; i < count; i++) {
            size_t symbol = ELF64_R_SYM(relocations[i].r_info);
            const char *name = strings + symbols[symbol].st_name;
            void *target;
            if (!symbol || strncmp(without_underscores(name), prefix, 2) != 0)
                continue;
            memcpy(&target, pointer_to(user->base + relocations[i].r_offset), sizeof target);
            if (elf_contains(library, target) &&
                target == elf_find_function(library, name, NULL).address)
                return true;
        }
    }
    return false;
}
