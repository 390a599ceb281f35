#include "unit.h"

#include <pthread.h>

#include "interpose/cudnn/records.h"

/* More than the first buckets hold. */
enum { THREADS = 4, KEYS = 4000, ROUNDS = 5 };

static void a_new_pack_at_an_old_address_is_empty(void **state)
{
    records_obtain(16, RECORD_PACK)->pack.id_count = 3;
    assert_int_equal(records_find(16, RECORD_PACK)->pack.id_count, 3);
    records_remove(16);
    assert_null(records_find(16, RECORD_PACK));
    assert_int_equal(records_obtain(16, RECORD_PACK)->pack.id_count, 0);
}

static uintptr_t key_of(size_t thread, size_t n)
{
    return 4096 + 16 * (n * THREADS + thread);
}

/* Replaces its number with how many records were wrong. */
static void *churn(void *number)
{
    size_t thread = *(size_t *)number, wrong = 0;

    for (int round = 0; round < ROUNDS; round++) {
        for (size_t n = 0; n < KEYS; n++) {
            struct record *record = records_obtain(key_of(thread, n), RECORD_PACK);
            wrong += record->pack.id_count != 0;
            record->pack.id_count = 1 + thread;
        }
        for (size_t n = 0; n < KEYS; n++) {
            wrong += records_find(key_of(thread, n), RECORD_PACK)->pack.id_count != 1 + thread;
            records_remove(key_of(thread, n));
            wrong += records_find(key_of(thread, n), RECORD_PACK) != NULL;
        }
    }
    *(size_t *)number = wrong;
    return NULL;
}

static void threads_keep_their_own_records_as_entries_change_hands(void **state)
{
    pthread_t threads[THREADS];
    size_t numbers[THREADS];

    for (size_t i = 0; i < THREADS; i++) {
        numbers[i] = i;
        assert_int_equal(pthread_create(&threads[i], NULL, churn, &numbers[i]), 0);
    }
    for (size_t i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        assert_int_equal(numbers[i], 0);
    }
}

RUN_TESTS(TEST(a_new_pack_at_an_old_address_is_empty),
          TEST(threads_keep_their_own_records_as_entries_change_hands))
