#include "interpose/cudnn/records.h"

#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "ranges/memo.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *trees[1024]; /* many, so that a variant pack comes and goes in a step or two */
static atomic_bool ever_kept;

static void lock_mutex(void)
{
    pthread_mutex_lock(&mutex);
}

void records_unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void guard_fork(void)
{
    pthread_atfork(lock_mutex, records_unlock, records_unlock);
}

void records_lock(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, guard_fork);
    lock_mutex();
}

/* A record begins with its key, so a bare key can stand in for one. */
static int compare_keys(const void *left, const void *right)
{
    uintptr_t a = *(const uintptr_t *)left, b = *(const uintptr_t *)right;
    return (a > b) - (a < b);
}

static void **tree_for(uintptr_t key)
{
    return &trees[memo_mix(0, key) % COUNT_OF(trees)];
}

static struct record *find_any(uintptr_t key)
{
    struct record **node = tfind(&key, tree_for(key), compare_keys);
    return node ? *node : NULL;
}

struct record *records_find(uintptr_t key, enum record_kind kind)
{
    struct record *record = find_any(key);
    return record && record->kind == kind ? record : NULL;
}

struct record *records_obtain(uintptr_t key, enum record_kind kind)
{
    struct record *record = records_find(key, kind);

    if (record)
        return record;
    records_remove(key);
    record = calloc(1, sizeof *record);
    if (!record)
        return NULL;
    record->key = key;
    record->kind = kind;
    if (!tsearch(record, tree_for(key), compare_keys)) {
        free(record);
        return NULL;
    }
    ever_kept = true;
    return record;
}

void records_remove(uintptr_t key)
{
    struct record *record = find_any(key);

    if (record)
        tdelete(&key, tree_for(key), compare_keys);
    free(record);
}

bool records_were_ever_kept(void)
{
    return ever_kept;
}
