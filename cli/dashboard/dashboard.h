/* The server behind `kubectl tpu dashboard`: docs/dashboard.md. */
#pragma once

#include "cluster/store.h"
#include "http/listener.h"
#include "http/server.h"

struct dashboard {
    struct cli *cli;
    struct store *store;
    struct listener listener;
    const char *token;
    struct vec children;
    struct vec waiting; /* requests for the state, until there is something to draw */
    int64_t started_ms;
    bool is_stopping;
};

/* routes.c: checks who asks, and answers. */
void routes_answer(void *dashboard, struct exchange *exchange);
void routes_answer_waiting(struct dashboard *dashboard);

/* files.c: the page's own, which hold no data. NULL for any other path. */
struct file {
    const char *path, *type, *text;
};
const struct file *file_at(const char *path);

/* state.c: what is watched, or what has changed in it since the page last asked. */
void state_start(struct dashboard *dashboard);
bool state_is_loading(const struct dashboard *dashboard);
cJSON *state_render(struct dashboard *dashboard, const struct exchange *exchange) NEVER_NULL;

/* job_page.c */
cJSON *job_page_render(struct cli *cli, const struct tpu_job *job) NEVER_NULL;

/* command_line.c: the words that run that command of the plugin, or none if the page may not. */
text_list command_line_for(struct cli *cli, const char *name, const struct exchange *exchange);

/* child.c: runs them with the request's body as the input. Returns an answer that streams what they print,
 * or NULL if they cannot be started. */
struct MHD_Response *child_start(struct dashboard *dashboard, struct exchange *exchange, text_list words);
void children_stop(struct dashboard *dashboard);

/* browser.c: returns a file to remove at the end, or NULL. */
const char *browser_open(struct cli *cli, const char *address);
