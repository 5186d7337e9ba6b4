#include <string.h>

#include "cluster/cluster.h"
#include "commands/commands.h"
#include "views/shapes.h"

/* The last line of an answer, as kubectl defines it. */
enum { OFFER_FILES = 0, OFFER_NO_FILES = 4 };
enum { PATIENCE_MS = 3000 };

static const char bash_script[] = "_kubectl_tpu() {\n"
                                  "    local line words\n"
                                  "    read -ra words <<<\"${COMP_LINE:0:COMP_POINT}\"\n"
                                  "    [[ ${COMP_LINE:COMP_POINT-1:1} == ' ' ]] && words+=('')\n"
                                  "    COMPREPLY=()\n"
                                  "    while IFS=$'\\t' read -r line _; do\n"
                                  "        case $line in\n"
                                  "        :0) compopt -o default ;;\n"
                                  "        :*) ;;\n"
                                  "        *) COMPREPLY+=(\"$line\") ;;\n"
                                  "        esac\n"
                                  "    done < <(kubectl-tpu __complete \"${words[@]:1}\" 2>/dev/null)\n"
                                  "}\n"
                                  "complete -F _kubectl_tpu kubectl-tpu\n";

static const char zsh_script[] =
    "#compdef kubectl-tpu\n"
    "_kubectl-tpu() {\n"
    "    local -a lines\n"
    "    lines=(\"${(@f)$(kubectl-tpu __complete \"${(@)words[2,CURRENT]}\" 2>/dev/null)}\")\n"
    "    compset -P '-*='\n"
    "    if [[ $lines[-1] == :0 ]]; then\n"
    "        _files\n"
    "    else\n"
    "        lines=(\"${(@)${(@)lines[1,-2]}/$'\\t'/:}\")\n"
    "        _describe kubectl-tpu lines\n"
    "    fi\n"
    "}\n"
    "if [[ $funcstack[1] == _kubectl-tpu ]]; then\n"
    "    _kubectl-tpu\n"
    "else\n"
    "    compdef _kubectl-tpu kubectl-tpu\n"
    "fi\n";

static void offer(const char *typed, const char *word, const char *description)
{
    if (str_starts(word, typed))
        printf("%s%s%s\n", word, description ? "\t" : "", str_or(description, ""));
}

static void offer_flags(struct cli *cli, const char *typed, const struct flag *flags)
{
    for (; flags && flags->name; flags++)
        offer(typed, textf(cli, "--%s", flags->name), flags->help);
}

static text_list topologies(struct cli *cli)
{
    text_list names = {0};
    struct shape_family family;
    if (shapes_find_family(cli->arena, str_or(args_text(&cli->args, "accelerator"), ""), &family))
        LIST_EACH(struct shape, shape, family.shapes)
            words_add(cli->arena, &names, shape->topology);
    return names;
}

/* By what the help calls the value. */
static text_list values_of(struct cli *cli, const char *value)
{
    static const struct {
        const char *value;
        enum kind kind;
    } named[] = {{"[JOB...]", KIND_JOB},        {"[SLICE...]", KIND_SLICE}, {"[SLICE]", KIND_SLICE},
                 {"QUEUE", KIND_QUEUE},         {"FLAVOR", KIND_FLAVOR},    {"NAMESPACE", KIND_NAMESPACE},
                 {"CLASS", KIND_PRIORITY_CLASS}};
    for (size_t i = 0; i < ARRAY_LEN(named); i++) {
        if (!str_eq(value, named[i].value))
            continue;
        cluster_set_timeout(cli, PATIENCE_MS);
        return cluster_names(
            cli, (struct query){.kind = named[i].kind,
                                .namespace = named[i].kind == KIND_JOB ? cluster_scope(cli) : NULL});
    }
    if (str_contains(value, "ACCELERATOR"))
        return shapes_names(cli->arena);
    if (str_eq(value, "WHAT"))
        return args_choices(cli->arena, "queue|namespace|job|flavor|user|day|label=");
    if (str_eq(value, "TOPOLOGY"))
        return topologies(cli);
    return args_choices(cli->arena,
                        str_eq(value, "FORMAT") && cli->args.command ? cli->args.command->formats : value);
}

static int offer_for(struct cli *cli, const char *typed)
{
    const struct args *args = &cli->args;
    const char *value = args->unfinished ? args->unfinished->value : NULL;
    if (!value && *typed == '-') {
        offer_flags(cli, typed, args->command ? args->command->flags : NULL);
        offer_flags(cli, typed, common_flags);
    } else if (!value && !args->command) {
        for (const struct command *const *command = commands; *command; command++)
            offer(typed, (*command)->name, (*command)->summary);
    } else {
        text_list values =
            values_of(cli, value || (args->operand && !str_contains(args->command->operand, "..."))
                               ? value
                               : args->command->operand);
        LIST_EACH(const char *, word, values)
            offer(typed, *word, NULL);
    }
    return str_eq(value, "FILE") ? OFFER_FILES : OFFER_NO_FILES;
}

int complete_words(struct cli *cli, text_list words)
{
    const char *typed = words.len ? words.at[--words.len] : "", *equals = strchr(typed, '=');
    bool in_program = str_index("--", words.at, words.len) >= 0, in_value = *typed == '-' && equals;
    if (in_value) {
        const char *flag = textf(cli, "%.*s", (int)(equals - typed), typed);
        *(const char **)LIST_GROW(cli->arena, words) = flag;
        typed = equals + 1;
    }
    args_parse(cli->arena, commands, words, &cli->args);
    bool nothing = in_program || (in_value && !cli->args.unfinished);
    printf(":%d\n", nothing ? OFFER_NO_FILES : offer_for(cli, typed));
    return EXIT_OK;
}

static int run(struct cli *cli)
{
    fputs(str_eq(cli->args.operand, "bash") ? bash_script : zsh_script, stdout);
    return EXIT_OK;
}

const struct command completion_command = {
    .name = "completion",
    .operand = "bash|zsh",
    .summary = "Print a shell script that completes kubectl-tpu",
    .details = "kubectl's own completion covers 'kubectl tpu' once a link to this program, named "
               "kubectl_complete-tpu, is on the PATH.",
    .examples = EXAMPLES("# For 'kubectl tpu'", "cd \"$(dirname \"$(command -v kubectl-tpu)\")\"",
                         "ln -s kubectl-tpu kubectl_complete-tpu", "# For 'kubectl-tpu'",
                         "source <(kubectl-tpu completion bash)"),
    .run = run,
};
