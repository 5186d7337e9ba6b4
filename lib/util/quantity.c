#include "util/quantity.h"

#include <ctype.h>
#include <errno.h>
#include <stdbool.h>

#include "util/str.h"

__extension__ typedef unsigned __int128 wide;

static const struct {
    const char *name;
    int tens, twos;
} suffixes[] = {
    {"", 0, 0},    {"n", -9, 0},  {"u", -6, 0},  {"m", -3, 0},  {"k", 3, 0},   {"M", 6, 0},
    {"G", 9, 0},   {"T", 12, 0},  {"P", 15, 0},  {"E", 18, 0},  {"Ki", 0, 10}, {"Mi", 0, 20},
    {"Gi", 0, 30}, {"Ti", 0, 40}, {"Pi", 0, 50}, {"Ei", 0, 60},
};

static int read_suffix(const char *text, int64_t *tens, int *twos)
{
    for (size_t i = 0; i < ARRAY_LEN(suffixes); i++) {
        if (str_eq(text, suffixes[i].name)) {
            *tens = suffixes[i].tens;
            *twos = suffixes[i].twos;
            return 0;
        }
    }
    if (tolower((unsigned char)text[0]) != 'e' || str_starts(text + 1, "+-") ||
        str_to_int(text + 1 + (text[1] == '+'), tens) < 0)
        return -EINVAL;
    *tens = MAX(MIN(*tens, 1000), -1000);
    return 0;
}

int quantity_parse_milli(const char *text, int64_t *milli)
{
    wide value = 0;
    int64_t tens = 3, suffix_tens = 0;
    int twos = 0;
    bool digits = false, fraction = false, inexact = false;

    if (!text)
        return -EINVAL;
    for (text += *text == '+'; isdigit((unsigned char)*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        digits = true;
        if (value < INT64_MAX) {
            value = value * 10 + (unsigned)(*text - '0');
            tens -= fraction;
        } else {
            inexact = inexact || *text != '0';
            tens += !fraction;
        }
    }
    if (!digits || read_suffix(text, &suffix_tens, &twos) < 0)
        return -EINVAL;

    value = (value + inexact) << (unsigned)twos;
    for (tens += suffix_tens; tens < 0; tens++)
        value = (value + 9) / 10;
    for (; tens > 0 && value < INT64_MAX; tens--)
        value *= 10;
    *milli = (int64_t)MIN(value, (wide)INT64_MAX);
    return 0;
}
