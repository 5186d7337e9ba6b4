/* What keeps things in order: the heap of timers, the partial sort, and a pending queue. */
#include <stdlib.h>
#include <string.h>

#include "../sim/model/random.h"
#include "core/scheduler/entries.h"
#include "unit.h"
#include "util/heap.h"
#include "util/sort.h"

enum { ITEMS = 40, ROUNDS = 2000, SEEDS = 3 };

START_TEST(the_first_timer_is_the_soonest_through_moves_and_removals)
{
    struct random random = {(uint64_t)_i};
    struct heap heap = {0};
    struct heap_timer timers[ITEMS] = {0};
    int64_t times_ms[ITEMS] = {0}; /* 0 for one that is absent */
    for (int round = 0; round < ROUNDS; round++) {
        size_t index = random_index(&random, ITEMS);
        times_ms[index] = random_chance(&random, 400) ? 0 : random_between(&random, 1, 100);
        if (times_ms[index])
            heap_set(&heap, &timers[index], times_ms[index]);
        else
            heap_remove(&heap, &timers[index]);

        int64_t soonest_ms = 0;
        for (size_t i = 0; i < ITEMS; i++)
            if (times_ms[i] && (!soonest_ms || times_ms[i] < soonest_ms))
                soonest_ms = times_ms[i];
        const struct heap_timer *first = heap_first(&heap);
        ck_assert_int_eq(first ? times_ms[first - timers] : 0, soonest_ms);
    }
    vec_fini(&heap.timers);
}
END_TEST

static int number_order(const void *a, const void *b)
{
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

START_TEST(a_partial_sort_begins_like_a_whole_one)
{
    struct random random = {(uint64_t)_i};
    for (size_t wanted = 0; wanted <= ITEMS + 1; wanted++) {
        int64_t partly[ITEMS], wholly[ITEMS];
        for (size_t i = 0; i < ITEMS; i++)
            partly[i] = wholly[i] = random_between(&random, 0, ITEMS);
        sort_first(partly, ITEMS, sizeof *partly, wanted, number_order);
        qsort(wholly, ITEMS, sizeof *wholly, number_order);
        ck_assert_int_eq(memcmp(partly, wholly, MIN(wanted, ITEMS) * sizeof *partly), 0);
    }
}
END_TEST

START_TEST(a_pending_queue_stays_in_order_while_jobs_come_and_go)
{
    struct random random = {(uint64_t)_i};
    struct entries queue = {0};
    struct queue_entry held[ITEMS] = {0};
    for (int round = 0; round < ROUNDS / 10; round++) {
        size_t expected = 0;
        for (struct queue_entry *entry = held; entry < held + ITEMS; entry++) {
            bool moves = random_chance(&random, 200);
            if (moves && entry->job) {
                entries_remove(&queue, entry);
                entry->job = NULL;
            } else if (moves) {
                /* It only compares the addresses of its jobs. */
                *entry = (struct queue_entry){.job = (struct job *)entry,
                                              .rank = {random_between(&random, 0, 2),
                                                       random_between(&random, 0, 3),
                                                       .tie_breaker = (uint64_t)(entry - held)}};
                entries_add(&queue, entry);
            }
            expected += entry->job != NULL;
        }
        entries_sort(&queue);
        ck_assert_uint_eq(queue.len, expected);
        for (size_t i = 0; i < queue.len; i++) {
            ck_assert_ptr_eq(entries_find(&queue, (const struct queue_entry *)queue.at[i].job), &queue.at[i]);
            ck_assert(!i || rank_order(&queue.at[i - 1].rank, &queue.at[i].rank) < 0);
        }
    }
    entries_fini(&queue);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_first_timer_is_the_soonest_through_moves_and_removals, 0, SEEDS);
    tcase_add_loop_test(tests, a_partial_sort_begins_like_a_whole_one, 0, SEEDS);
    tcase_add_loop_test(tests, a_pending_queue_stays_in_order_while_jobs_come_and_go, 0, SEEDS);
}
