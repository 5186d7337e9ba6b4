/* Allocation and containers: mem, buf, vec, map and list. */
#include <signal.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mock_text.h"
#include "util/buf.h"
#include "util/list.h"
#include "util/map.h"
#include "util/mem_shared.h"
#include "util/vec.h"

START_TEST(arena_pieces_are_zeroed_aligned_and_apart)
{
    enum { PIECES = 700 };
    static const char zeroes[PIECES];
    char *pieces[PIECES], *texts[PIECES];
    for (size_t size = 0; size < PIECES; size++) {
        texts[size] = TEXT("%zu", size);
        pieces[size] = arena_alloc(unit_arena, size, 1);
        ck_assert_uint_eq((uintptr_t)pieces[size] % alignof(int64_t), 0);
        ck_assert_int_eq(memcmp(pieces[size], zeroes, size), 0);
        memset(pieces[size], (int)(size % 127), size);
    }
    for (size_t size = 1; size < PIECES; size++) {
        ck_assert(pieces[size][0] == (char)(size % 127) && pieces[size][size - 1] == pieces[size][0]);
        ck_assert_str_eq(texts[size], TEXT("%zu", size));
    }
}
END_TEST

START_TEST(copies_accept_nothing)
{
    arena_free(NULL);
    ck_assert_ptr_null(arena_strdup(unit_arena, NULL));
    ck_assert_ptr_null(xstrdup(NULL));
    arena_copy(unit_arena, NULL, 0, 8);
    free(xreallocarray(xcalloc(0, 0), 0, 0));
    ck_assert_str_eq(mock_keep(xasprintf("%s-%d", "a", 1)), "a-1");
}
END_TEST

START_TEST(a_size_that_overflows_aborts)
{
    close(STDERR_FILENO);
    arena_alloc(unit_arena, SIZE_MAX / 2 + 2, 2);
}
END_TEST

START_TEST(a_buffer_grows_and_stays_terminated)
{
    struct buf buf = {0};
    ck_assert_str_eq(buf_text(&buf), "");
    for (size_t length = 1; length <= 300; length++) {
        if (length % 2)
            buf_puts(&buf, "x");
        else
            buf_printf(&buf, "%c", 'x');
        ck_assert(buf.len == length && strlen(buf_text(&buf)) == length);
    }
    buf_add(&buf, "yz", 1);
    buf_drop_front(&buf, 299);
    ck_assert_str_eq(buf_text(&buf), "xy");
    ck_assert_str_eq(mock_keep(buf_take(&buf)), "xy");
    ck_assert_str_eq(mock_keep(buf_take(&buf)), "");

    buf_puts(&buf, "abc");
    buf_drop_front(&buf, 99);
    buf_puts(&buf, "d");
    ck_assert_str_eq(buf_move_to(&buf, unit_arena), "d");
    ck_assert_ptr_null(buf.data);
}
END_TEST

static int by_first_letter(const void *a, const void *b)
{
    return COMPARE(**(char *const *)a, **(char *const *)b);
}

static const char *joined(const struct vec *words)
{
    const char *text = "";
    VEC_EACH(const char, word, words)
        text = TEXT("%s%s%s", text, word_index ? " " : "", word);
    return text;
}

START_TEST(a_vector_keeps_its_order)
{
    char *words[] = {"c", "b1", "a", "b2", "d"};
    struct vec vec = {0};
    vec_sort(&vec, by_first_letter);
    for (size_t i = 0; i < ARRAY_LEN(words); i++)
        vec_insert_sorted(&vec, words[i], by_first_letter);
    ck_assert_str_eq(joined(&vec), "a b1 b2 c d");

    vec_remove(&vec, words[1]);
    vec_remove(&vec, words[1]);
    vec_remove(&vec, words[2]);
    vec_push(&vec, words[2]);
    ck_assert_str_eq(joined(&vec), "b2 c d a");
    ck_assert(vec_has(&vec, words[2]) && !vec_has(&vec, words[1]) && !vec_get(&vec, 4));
    vec_sort(&vec, by_first_letter);
    ck_assert_str_eq(joined(&vec), "a b2 c d");
    vec_fini(&vec);
    ck_assert_str_eq(joined(&vec), "");
}
END_TEST

START_TEST(a_loop_over_a_vector_may_push_and_break)
{
    struct vec vec = {0};
    vec_push(&vec, "a");
    VEC_EACH(char, word, &vec) {
        if (word_index == 3)
            break;
        vec_push(&vec, word);
    }
    ck_assert_str_eq(joined(&vec), "a a a a");
    vec_fini(&vec);
}
END_TEST

START_TEST(a_map_copies_keys_and_keeps_the_order_of_insertion)
{
    enum { COUNT = 1000 };
    int numbers[COUNT], expected = 0;
    struct map map = {0};
    for (int i = 0; i < COUNT; i++) {
        char *key = TEXT("%d", i);
        numbers[i] = i;
        map_put(&map, key, &expected);
        map_put(&map, key, &numbers[i]);
        key[0] = '!';
    }
    MAP_EACH(int, number, &map) {
        ck_assert_int_eq(*number, expected++);
        if (*number % 2 == 0)
            ck_assert_ptr_eq(map_remove(&map, TEXT("%d", *number)), number);
    }
    ck_assert(expected == COUNT && map_len(&map) == COUNT / 2);
    ck_assert_ptr_eq(map_get(&map, "7"), &numbers[7]);
    ck_assert(!map_get(&map, "8") && !map_get(&map, NULL) && !map_remove(&map, "8"));

    MAP_EACH(int, number, &map) {
        expected = *number;
        break;
    }
    ck_assert_int_eq(expected, 1);
    map_fini(&map);
    ck_assert(map_len(&map) == 0 && !map_get(&map, "7"));
}
END_TEST

START_TEST(editing_a_list_leaves_the_old_one_alone)
{
    LIST_OF(int) list = {0}, old;
    *(int *)LIST_GROW(unit_arena, list) = 1;
    *(int *)LIST_GROW(unit_arena, list) = 2;
    old = list;
    *(int *)LIST_EDIT(unit_arena, list) = 10;
    int sum = 0;
    LIST_EACH(int, number, list)
        sum += *number;
    ck_assert(sum == 12 && old.at[0] == 1);
}
END_TEST

START_TEST(text_of_any_length_is_formatted_whole)
{
    for (size_t length = USUAL_TEXT_BYTES - 2; length < USUAL_TEXT_BYTES + 2; length++) {
        const char *text = mock_repeat("x", length);
        struct buf buf = {0};
        buf_printf(&buf, "%s", text);
        ck_assert(buf.len == length && strcmp(buf_text(&buf), text) == 0);
        ck_assert_str_eq(arena_printf(unit_arena, "%s", text), text);
        buf_fini(&buf);
    }
}
END_TEST

int is_freed(const volatile void *address) __asm__("__asan_address_is_poisoned");

static struct buf chores_done;

static void note_chore(void *name)
{
    buf_puts(&chores_done, name);
}

START_TEST(chores_run_latest_first_while_the_arena_is_whole)
{
    struct arena *arena = arena_new();
    arena_on_free(arena, note_chore, arena_strdup(arena, "a"));
    arena_expect(arena, SIZE_MAX);
    arena_on_free(arena, note_chore, arena_strdup(arena, "b"));
    ck_assert_uint_eq(chores_done.len, 0);
    arena_free(arena);
    ck_assert_str_eq(buf_move_to(&chores_done, unit_arena), "ba");
}
END_TEST

START_TEST(shared_bytes_last_until_their_last_holder_lets_go)
{
    const char *first = shared_take("a\0b", 4), *second = shared_take("a\0b", 4),
               *other = shared_take("a\0c", 4);
    ck_assert(first == second && first != other);
    shared_release(first);
    shared_release(other);
    ck_assert_str_eq(second + 2, "b");
    ck_assert(is_freed(other));
    shared_release(second);
}
END_TEST

static const char *take_mixed_pieces(struct arena *arena, const char **last)
{
    const char *first = arena_alloc(arena, 1, 8);
    for (size_t length = 0; length < 300; length += 7) {
        arena_alloc(arena, 1, length);
        *last = arena_printf(arena, "%*s", (int)length, "");
    }
    return first;
}

START_TEST(the_same_pieces_fill_the_room_that_an_arena_needed)
{
    const char *last;
    struct arena *trial = arena_new();
    take_mixed_pieces(trial, &last);
    size_t room = arena_room_needed(trial);
    struct arena *exact = arena_with_room(room);
    const char *first = take_mixed_pieces(exact, &last);
    size_t span = (size_t)(first + 8 - last);
    ck_assert(span <= room && span > room - 8);
    arena_free(trial);
    arena_free(exact);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_test_raise_signal(tests, a_size_that_overflows_aborts, SIGABRT);
    tcase_add_test(tests, arena_pieces_are_zeroed_aligned_and_apart);
    tcase_add_test(tests, copies_accept_nothing);
    tcase_add_test(tests, a_buffer_grows_and_stays_terminated);
    tcase_add_test(tests, a_vector_keeps_its_order);
    tcase_add_test(tests, a_loop_over_a_vector_may_push_and_break);
    tcase_add_test(tests, a_map_copies_keys_and_keeps_the_order_of_insertion);
    tcase_add_test(tests, editing_a_list_leaves_the_old_one_alone);
    tcase_add_test(tests, text_of_any_length_is_formatted_whole);
    tcase_add_test(tests, chores_run_latest_first_while_the_arena_is_whole);
    tcase_add_test(tests, the_same_pieces_fill_the_room_that_an_arena_needed);
    tcase_add_test(tests, shared_bytes_last_until_their_last_holder_lets_go);
}
