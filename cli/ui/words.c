#include "ui/words.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <time.h>

#include "ui/page.h"
#include "util/str.h"
#include "util/timefmt.h"

enum { LONGEST_WORD = 253, SHORTEST_PREFIX = 3 };

const char *words_number(struct arena *arena, int64_t number)
{
    return arena_printf(arena, "%" PRId64, number);
}

const char *words_count(struct arena *arena, int64_t count, const char *noun)
{
    return arena_printf(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

const char *words_duration(struct arena *arena, int64_t duration_ms)
{
    static const int64_t units_ms[] = {24 * HOUR_MS, HOUR_MS, MINUTE_MS, SECOND_MS};
    static const char letters[] = "dhms";
    for (size_t i = 0; i + 1 < ARRAY_LEN(units_ms); i++) {
        int64_t large = duration_ms / units_ms[i], small = duration_ms % units_ms[i] / units_ms[i + 1];
        if (large > 0 && small)
            return arena_printf(arena, "%" PRId64 "%c%" PRId64 "%c", large, letters[i], small,
                                letters[i + 1]);
        if (large > 0)
            return arena_printf(arena, "%" PRId64 "%c", large, letters[i]);
    }
    return arena_printf(arena, "%" PRId64 "s", MAX(duration_ms, 0) / SECOND_MS);
}

const char *words_clock(struct arena *arena, int64_t time_ms, int64_t now_ms)
{
    struct tm then = {0}, now = {0};
    localtime_r(&(time_t){time_ms / SECOND_MS}, &then);
    localtime_r(&(time_t){now_ms / SECOND_MS}, &now);
    char text[40] = "";
    if (then.tm_year == now.tm_year && then.tm_yday == now.tm_yday)
        strftime(text, sizeof text, "%H:%M:%S", &then);
    else
        strftime(text, sizeof text, "%b %d %H:%M", &then);
    return arena_printf(arena, "%s", text);
}

const char *words_bytes(struct arena *arena, double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB", "PB", "EB"};
    size_t unit = 0;
    for (; bytes >= 999.5 && unit + 1 < ARRAY_LEN(units); unit++)
        bytes /= 1000;
    return arena_printf(arena, "%.3g %s", bytes, units[unit]);
}

const char *words_list(struct arena *arena, text_list items, size_t most)
{
    struct buf text = {0};
    for (size_t i = 0; i < MIN(items.len, most); i++)
        buf_printf(&text, "%s%s", i ? ", " : "", str_or(items.at[i], ""));
    if (items.len > most)
        buf_printf(&text, " and %zu more", items.len - most);
    return str_or(buf_move_to(&text, arena), "");
}

const char *words_slice(struct arena *arena, const char *name)
{
    name = str_or(name, "");
    const char *last = strrchr(name, '/');
    return last == strchr(name, '/') ? name : arena_printf(arena, "%.*s", (int)(last - name), name);
}

const char *words_slices(struct arena *arena, text_list names, size_t most)
{
    text_list short_names = {0};
    LIST_EACH(const char *, name, names)
        words_add(arena, &short_names, words_slice(arena, *name));
    return words_list(arena, short_names, most);
}

const char *words_join(struct arena *arena, const char *const *parts, size_t count)
{
    struct buf text = {0};
    for (size_t i = 0; i < count; i++)
        if (str_or(parts[i], NULL))
            buf_printf(&text, "%s%s", text.len ? DIM " · " PLAIN : "", parts[i]);
    return str_or(buf_move_to(&text, arena), "");
}

/* Room doubles at each power of two, so that a list of every job's name costs no more than its length. */
void words_add(struct arena *arena, text_list *list, const char *text)
{
    const char **items = (const char **)list->at;
    if (!(list->len & (list->len - 1))) {
        items = arena_alloc(arena, MAX(2 * list->len, 1), sizeof *items);
        for (size_t i = 0; i < list->len; i++)
            items[i] = list->at[i];
    }
    items[list->len++] = text;
    list->at = items;
}

static bool same_letter(char a, char b)
{
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t rows[3][LONGEST_WORD + 1] = {{0}};
    size_t length_a = strnlen(a, LONGEST_WORD), length_b = strnlen(b, LONGEST_WORD);
    for (size_t i = 0; i <= length_a; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= length_b; j++) {
            if (!i || !j) {
                row[j] = i + j;
                continue;
            }
            row[j] = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !same_letter(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) && same_letter(a[i - 2], b[j - 1]))
                row[j] = MIN(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[length_a % 3][length_b];
}

const char *words_suggest(struct arena *arena, const char *word, text_list candidates)
{
    const char *best = NULL;
    size_t letters = strlen(word + strspn(word, "-")), allowed = letters > 4 ? 2 : 1, least = allowed + 1;
    LIST_EACH(const char *, candidate, candidates) {
        size_t distance = edit_distance(word, *candidate);
        if (letters >= SHORTEST_PREFIX && str_starts(*candidate, word))
            distance = MIN(distance, allowed);
        if (distance < least) {
            least = distance;
            best = *candidate;
        }
    }
    return best ? arena_printf(arena, "; did you mean \"%s\"?", best) : "";
}
