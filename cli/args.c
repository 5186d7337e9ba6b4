#include "args.h"

#include <string.h>

#include "times.h"
#include "ui/words.h"
#include "util/str.h"

const struct flag *const common_flags =
    FLAGS({"namespace", 'n', "NAMESPACE", "The namespace (default: the context's)"},
          {"all-namespaces", 'A', NULL, "Look at the jobs of every namespace"},
          {"context", 0, "CONTEXT", "The kubeconfig's context (default: the current one)"},
          {"kubeconfig", 0, "FILE", "The kubeconfig file (default: as kubectl)"},
          {"output", 'o', "FORMAT", "Print data in this format"}, {"help", 'h', NULL, "Show the help"},
          {"version", 0, NULL, "Show the version"});

struct setting {
    const struct flag *flag;
    const char *value;
};

struct parser {
    struct arena *arena;
    struct args *args;
    text_list words;
    size_t next;
};

text_list args_choices(struct arena *arena, const char *value)
{
    text_list choices = {0};
    char *rest = str_contains(value, "|") ? arena_strdup(arena, value) : NULL;
    while (rest) {
        const char *choice = strsep(&rest, "[|]");
        if (*choice)
            words_add(arena, &choices, choice);
    }
    return choices;
}

static const char *check_choice(struct arena *arena, const char *what, const char *value, const char *allowed)
{
    text_list choices = args_choices(arena, allowed);
    if (!choices.len || str_index(value, choices.at, choices.len) >= 0)
        return NULL;
    return arena_printf(arena, "%s takes one of %s, not \"%s\"%s", what,
                        words_list(arena, choices, choices.len), value, words_suggest(arena, value, choices));
}

static const char *check_value(struct arena *arena, const struct flag *flag, const char *value)
{
    int64_t number = 0;
    const char *name = arena_printf(arena, "--%s", flag->name);
    if (str_eq(flag->value, "N") && (str_to_int(value, &number) < 0 || number < 0 || number > INT32_MAX))
        return arena_printf(arena, "%s takes a whole number from 0 to %d, not \"%s\"", name, INT32_MAX,
                            value);
    if (str_eq(flag->value, "TIME") && (times_read_duration(value, &number) < 0 || number <= 0))
        return arena_printf(arena, "%s takes a duration such as 90s, 5m or 1h30m, not \"%s\"", name, value);
    return check_choice(arena, name, value, str_or(flag->value, "true|false"));
}

/* `value` is what the flag's own word carried, or NULL. */
static const char *set_flag(struct parser *parser, const struct flag *flag, const char *value)
{
    if (!value && !flag->value) {
        value = "true";
    } else if (!value && *flag->value == '[') {
        value = arena_printf(parser->arena, "%.*s", (int)strcspn(flag->value + 1, "|"), flag->value + 1);
    } else if (!value && parser->next < parser->words.len) {
        value = parser->words.at[parser->next++];
    } else if (!value) {
        parser->args->unfinished = flag;
        return arena_printf(parser->arena, "--%s needs a value", flag->name);
    }
    struct setting setting = {flag, value};
    vec_push_in(parser->arena, &parser->args->settings,
                arena_copy(parser->arena, &setting, 1, sizeof setting));
    return check_value(parser->arena, flag, value);
}

/* By "--name" or by "-n". */
static const struct flag *find_flag(const struct parser *parser, const char *written, const char **error)
{
    const struct command *command = parser->args->command;
    const struct flag *tables[] = {command ? command->flags : NULL, common_flags};
    text_list names = {0};
    for (size_t i = 0; i < ARRAY_LEN(tables); i++) {
        for (const struct flag *flag = tables[i]; flag && flag->name; flag++) {
            if (written[1] == '-' ? str_eq(written + 2, flag->name) : written[1] == flag->letter)
                return flag;
            words_add(parser->arena, &names, arena_printf(parser->arena, "--%s", flag->name));
        }
    }
    *error = arena_printf(parser->arena, "unknown flag %s%s", written,
                          words_suggest(parser->arena, written, names));
    return NULL;
}

static const char *read_long_flag(struct parser *parser, const char *word)
{
    const char *error = NULL;
    size_t length = strcspn(word, "=");
    const struct flag *flag =
        find_flag(parser, arena_printf(parser->arena, "%.*s", (int)length, word), &error);
    return flag ? set_flag(parser, flag, word[length] ? word + length + 1 : NULL) : error;
}

static const char *read_letters(struct parser *parser, const char *word)
{
    const char *error = NULL;
    for (const char *letter = word + 1; *letter && !error; letter++) {
        const struct flag *flag = find_flag(parser, arena_printf(parser->arena, "-%c", *letter), &error);
        if (flag && letter[1] == '=')
            return set_flag(parser, flag, letter + 2);
        if (flag && flag->value)
            return set_flag(parser, flag, str_or(letter + 1, NULL));
        if (flag)
            error = set_flag(parser, flag, NULL);
    }
    return error;
}

static const char *read_command(struct parser *parser, const struct command *const *commands,
                                const char *word)
{
    if (str_eq(word, "help") || str_eq(word, "version"))
        return read_long_flag(parser, arena_printf(parser->arena, "--%s", word));
    text_list names = {0};
    for (; *commands; commands++) {
        if (str_eq(word, (*commands)->name)) {
            parser->args->command = *commands;
            return NULL;
        }
        words_add(parser->arena, &names, (*commands)->name);
    }
    return arena_printf(parser->arena, "unknown command \"%s\"%s", word,
                        words_suggest(parser->arena, word, names));
}

static const char *read_operand(struct parser *parser, const char *word)
{
    struct args *args = parser->args;
    if (!*word || !args->command->operand || (args->operand && !str_contains(args->command->operand, "...")))
        return arena_printf(parser->arena, "unexpected argument \"%s\"%s", word,
                            args->command->takes_program ? "; put the workers' command after \"--\"" : "");
    args->operand = str_or(args->operand, word);
    words_add(parser->arena, &args->operands, word);
    return check_choice(parser->arena, args->command->name, word, args->command->operand);
}

static const char *check_whole(struct arena *arena, const struct args *args)
{
    const struct command *command = args->command;
    const char *format = args_text(args, "output");
    if (!command || args_on(args, "help") || args_on(args, "version"))
        return NULL;
    if (command->operand && *command->operand != '[' && !args->operand)
        return arena_printf(arena, "%s needs %s", command->name, command->operand);
    if (format && !command->formats)
        return arena_printf(arena, "%s has no --output", command->name);
    return format ? check_choice(arena, "--output", format, command->formats) : NULL;
}

const char *args_parse(struct arena *arena, const struct command *const *commands, text_list words,
                       struct args *out)
{
    struct parser parser = {arena, out, words, 0};
    const char *error = NULL;
    bool flags_ended = false;
    *out = (struct args){0};
    while (parser.next < words.len && !error) {
        const char *word = words.at[parser.next++];
        if (flags_ended && out->command && out->command->takes_program)
            words_add(arena, &out->program, word);
        else if (flags_ended || *word != '-' || !word[1])
            error = out->command ? read_operand(&parser, word) : read_command(&parser, commands, word);
        else if (str_eq(word, "--"))
            flags_ended = true;
        else
            error = word[1] == '-' ? read_long_flag(&parser, word) : read_letters(&parser, word);
    }
    return error ? error : check_whole(arena, out);
}

const char *args_text(const struct args *args, const char *name)
{
    const char *value = NULL;
    VEC_EACH(struct setting, setting, &args->settings)
        if (str_eq(setting->flag->name, name))
            value = setting->value;
    return str_or(value, NULL);
}

bool args_on(const struct args *args, const char *name)
{
    return str_eq(args_text(args, name), "true");
}

int64_t args_number(const struct args *args, const char *name, int64_t fallback)
{
    int64_t number = 0;
    return str_to_int(args_text(args, name), &number) == 0 ? number : fallback;
}

int64_t args_duration_ms(const struct args *args, const char *name, int64_t fallback_ms)
{
    const char *text = args_text(args, name);
    int64_t duration_ms = 0;
    return text && times_read_duration(text, &duration_ms) == 0 ? duration_ms : fallback_ms;
}

text_list args_all(struct arena *arena, const struct args *args, const char *name)
{
    text_list values = {0};
    VEC_EACH(struct setting, setting, &args->settings)
        if (str_eq(setting->flag->name, name))
            words_add(arena, &values, setting->value);
    return values;
}
