#include "options.h"

#include <stdio.h>
#include <string.h>

#include "api/selector.h"
#include "util/str.h"
#include "util/timefmt.h"

enum flag_type { FLAG_TEXT, FLAG_URL, FLAG_NAME, FLAG_SWITCH, FLAG_DURATION, FLAG_TPU_ENV, FLAG_SELECTOR };

static const struct {
    const char *placeholder, *expected;
} types[] = {
    [FLAG_TEXT] = {"TEXT", "text"},
    [FLAG_URL] = {"URL", "a URL such as http://slicegate.example:8080"},
    [FLAG_NAME] = {"NAME", "a name of lower-case letters, digits and dashes"},
    [FLAG_SWITCH] = {"BOOL", "true or false"},
    [FLAG_DURATION] = {"TIME", "a duration such as 90s, 5m or 1h30m"},
    [FLAG_TPU_ENV] = {"WHEN", "auto, always or never"},
    [FLAG_SELECTOR] = {"TEXT", "a label selector such as team=ml or 'zone in (a,b)'"},
};

#define AT(member) offsetof(struct options, member)
static const struct flag {
    const char *name;
    enum flag_type type;
    size_t offset;
    const char *preset, *help;
} flags[] = {
    {"kubeconfig", FLAG_TEXT, AT(kubeconfig), NULL,
     "The kubeconfig file (default: as kubectl, or in-cluster)"},
    {"context", FLAG_TEXT, AT(context), NULL, "Its context (default: the current one)"},
    {"listen", FLAG_TEXT, AT(listen), ":8080", "HOST:PORT for probes, metrics and progress reports"},
    {"progress-url", FLAG_URL, AT(progress_url), NULL,
     "Where workers report (default: its Service in-cluster, else from --listen)"},
    {"namespace", FLAG_NAME, AT(namespace), NULL,
     "Where its Lease and Secret live (default: its own, else default)"},
    {"leader-elect", FLAG_SWITCH, AT(leader_elect), "true", "Act only while holding the Lease"},
    {"node-selector", FLAG_SELECTOR, AT(core.node_selector), NULL,
     "Manage only the TPU nodes that match this label selector"},
    {"host-grace", FLAG_DURATION, AT(core.host_grace_ms), "30s",
     "How long a host may be NotReady while its workers seem well"},
    {"fence-timeout", FLAG_DURATION, AT(core.fence_timeout_ms), "2m",
     "How long to wait when no worker can be confirmed stopped"},
    {"stuck-timeout", FLAG_DURATION, AT(core.stuck_timeout_ms), "1m",
     "How long past its grace period a pod may linger"},
    {"formation-timeout", FLAG_DURATION, AT(core.formation_timeout_ms), "3m",
     "How long GKE may take to form a slice from cubes"},
    {"maintenance-lead", FLAG_DURATION, AT(core.maintenance_lead_ms), "10m",
     "How long before a maintenance or expiry a job is moved"},
    {"fair-sharing", FLAG_SWITCH, AT(core.fair_sharing), "false", "Share a cohort's spare chips by weight"},
    {"usage-half-life", FLAG_DURATION, AT(core.half_life_ms), "0s",
     "How long fair sharing takes to forget half of past usage"},
    {"read-logs", FLAG_SWITCH, AT(core.reads_logs), "false",
     "Read the workers' logs: for progress, and to keep the end of a failed one's"},
    {"tpu-env", FLAG_TPU_ENV, AT(tpu_env), "auto",
     "Set TPU_WORKER_* and MEGASCALE_*: always, never, or auto (not on GKE)"},
    {"placeholder-image", FLAG_TEXT, AT(placeholder_image), "registry.k8s.io/pause:3.10",
     "The image of the pods that ask the autoscaler for slices"},
    {"help", FLAG_SWITCH, AT(help), NULL, "Print this help"},
    {"version", FLAG_SWITCH, AT(version), NULL, "Print the version"},
};

static bool is_url(const char *text)
{
    const char *rest =
        str_starts(text, "http://") || str_starts(text, "https://") ? strstr(text, "//") + 2 : "";
    return *rest && *rest != '/' && !strpbrk(rest, " ?#") && str_is_printable(rest);
}

static bool is_name(const char *text)
{
    return !text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-")];
}

/* An empty text means the default, so that a chart can pass a value that is not set. */
static bool assign(struct arena *arena, const struct flag *flag, const char *value, struct options *options)
{
    static const char *const switches[] = {"false", "true"}, *const moments[] = {"auto", "always", "never"};
    void *slot = (char *)options + flag->offset;
    int index;
    switch (flag->type) {
    case FLAG_SWITCH:
        index = str_index(value, switches, ARRAY_LEN(switches));
        *(bool *)slot = index > 0;
        return index >= 0;
    case FLAG_TPU_ENV:
        index = str_index(value, moments, ARRAY_LEN(moments));
        *(enum tpu_env *)slot = (enum tpu_env)MAX(index, 0);
        return index >= 0;
    case FLAG_DURATION:
        return duration_parse(value, slot) == 0;
    case FLAG_SELECTOR:
        return selector_parse(arena, value, slot);
    default:
        *(const char **)slot = str_or(value, flag->preset);
        return !*value || flag->type == FLAG_TEXT ||
               (flag->type == FLAG_URL ? is_url(value) : is_name(value));
    }
}

static const struct flag *find_flag(const char *argument)
{
    if (!str_starts(argument, "--"))
        return NULL;
    size_t length = strcspn(argument += 2, "=");
    for (const struct flag *flag = flags; flag < flags + ARRAY_LEN(flags); flag++)
        if (strlen(flag->name) == length && strncmp(flag->name, argument, length) == 0)
            return flag;
    return NULL;
}

static const char *parse_one(struct arena *arena, const char *argument, struct options *options)
{
    const struct flag *flag = find_flag(str_eq(argument, "-h") ? "--help" : argument);
    if (!flag)
        return arena_printf(arena, "unknown argument \"%s\"; --help lists the flags",
                            str_tidy(arena, argument, 100));
    const char *equals = strchr(argument, '=');
    if (!equals && flag->type != FLAG_SWITCH)
        return arena_printf(arena, "--%s needs a value, written as --%s=%s", flag->name, flag->name,
                            types[flag->type].placeholder);
    const char *value = equals ? equals + 1 : "true";
    if (assign(arena, flag, value, options))
        return NULL;
    return arena_printf(arena, "--%s: \"%s\" is not %s", flag->name, str_tidy(arena, value, 100),
                        types[flag->type].expected);
}

const char *options_parse(struct arena *arena, int argc, char *const *argv, struct options *options)
{
    *options = (struct options){0};
    for (const struct flag *flag = flags; flag < flags + ARRAY_LEN(flags); flag++)
        if (flag->preset)
            assign(arena, flag, flag->preset, options);
    const char *problem = NULL;
    for (int i = 1; i < argc && !problem; i++)
        problem = parse_one(arena, argv[i], options);
    return problem;
}

void options_print_help(void)
{
    puts("Usage: slicegate [--name=value]...\n\n"
         "Queues TpuSliceJobs, runs each on whole TPU slices, and restarts it when a part is lost.\n");
    for (const struct flag *flag = flags; flag < flags + ARRAY_LEN(flags); flag++) {
        char usage[64];
        bool bare = flag->type == FLAG_SWITCH && !flag->preset;
        snprintf(usage, sizeof usage, "--%s%s%s", flag->name, bare ? "" : "=",
                 bare ? "" : types[flag->type].placeholder);
        printf("  %-25s%s", usage, flag->help);
        if (flag->preset)
            printf(" (default: %s)", flag->preset);
        putchar('\n');
    }
}
