/* For all that is not watched, the page runs the plugin's own commands, so the two cannot disagree. */
#include "dashboard/dashboard.h"

enum { MOST_WORDS = 4, MOST_FLAGS = 8 };

static const struct offer {
    const char *name;
    const char *words[MOST_WORDS];
    const char *operand;           /* what goes before the parameter `name`; NULL if it takes none */
    const char *flags[MOST_FLAGS]; /* that parameters may set, besides the namespace */
} offers[] = {
    {"hosts", {"slices", "--output=json"}, "", {0}},
    {"queues", {"queues", "--output=json"}, NULL, {0}},
    {"workers", {"status", "--output=json"}, "tsj/", {0}},
    {"logs", {"logs", "--follow", "--tail=500"}, "tsj/", {"worker"}},
    {"kept-log", {"logs", "--previous"}, "tsj/", {"attempt"}},
    {"suspend", {"suspend"}, "tsj/", {0}},
    {"resume", {"resume"}, "tsj/", {0}},
    {"restart", {"restart"}, "tsj/", {0}},
    {"delete", {"delete"}, "tsj/", {0}},
    {"usage", {"usage"}, NULL, {"all-namespaces", "by", "since", "until", "month", "fleet", "output"}},
    {"plan", {"plan", "--filename=-", "--output=json"}, NULL, {0}},
};

static void add_flag(struct cli *cli, text_list *words, const char *name, const char *value)
{
    if (value)
        words_add(cli->arena, words, textf(cli, "--%s=%s", name, value));
}

text_list command_line_for(struct cli *cli, const char *name, const struct exchange *exchange)
{
    const struct offer *offer = offers;
    while (offer < offers + ARRAY_LEN(offers) && !str_eq(offer->name, name))
        offer++;
    text_list words = {0};
    if (offer == offers + ARRAY_LEN(offers))
        return words;
    words_add(cli->arena, &words, "kubectl-tpu");
    for (size_t i = 0; i < MOST_WORDS && offer->words[i]; i++)
        words_add(cli->arena, &words, offer->words[i]);
    /* By name, since the kubeconfig's current context may have become another cluster's. */
    add_flag(cli, &words, "context", cluster_context(cli));
    add_flag(cli, &words, "kubeconfig", args_text(&cli->args, "kubeconfig"));
    add_flag(cli, &words, "namespace",
             str_or(exchange_parameter(exchange, "namespace"), cluster_namespace(cli)));
    for (size_t i = 0; i < MOST_FLAGS && offer->flags[i]; i++)
        add_flag(cli, &words, offer->flags[i], exchange_parameter(exchange, offer->flags[i]));
    if (offer->operand) {
        words_add(cli->arena, &words, "--");
        words_add(cli->arena, &words,
                  textf(cli, "%s%s", offer->operand, str_or(exchange_parameter(exchange, "name"), "")));
    }
    return words;
}
