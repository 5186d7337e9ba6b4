/* The command line, read as kubectl reads its own: flags go anywhere before "--", as --name=value,
 * --name value, -n value or -nvalue. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "util/list.h"
#include "util/vec.h"

struct flag {
    const char *name;
    char letter;
    /* NULL for a switch, else what --help calls the value. N is a whole number, TIME a duration and "a|b" a
     * choice, and those are checked. In brackets it is optional, and the first choice if left out. */
    const char *value;
    const char *help;
};

struct cli;

struct command {
    const char *name;
    const char
        *operand;       /* NULL for none; in brackets if it is optional, with "..." if there may be several */
    bool takes_program; /* after "--" */
    const char *summary, *details;
    const char *const *examples; /* lines, with a "# comment" before each example; ends with NULL */
    const struct flag *flags;    /* ends with a zeroed one; may be NULL */
    const char *formats;         /* the choices of --output, if it prints data */
    int (*run)(struct cli *cli);
};

#define EXAMPLES(...) ((const char *const[]){__VA_ARGS__, NULL})
#define FLAGS(...) ((const struct flag[]){__VA_ARGS__, {0}})

/* Those that every command takes. */
extern const struct flag *const common_flags;

struct args {
    const struct command *command; /* NULL if none was named */
    const char *operand;           /* the first */
    text_list operands, program;
    struct vec settings;
    const struct flag *unfinished; /* the last word was this flag, and lacks its value */
};

struct arena;

/* `commands` ends with NULL. Returns NULL, or what is wrong; `out` has what could be read either way. */
const char *args_parse(struct arena *arena, const struct command *const *commands, text_list words,
                       struct args *out);

/* The values that a flag's value, an operand or a list of formats allows; none if it is no choice. */
text_list args_choices(struct arena *arena, const char *value);

/* Of a flag that is given twice, all but args_all() take the last. */
const char *args_text(const struct args *args, const char *name);
bool args_on(const struct args *args, const char *name);
int64_t args_number(const struct args *args, const char *name, int64_t fallback);
int64_t args_duration_ms(const struct args *args, const char *name, int64_t fallback_ms);
text_list args_all(struct arena *arena, const struct args *args, const char *name);
