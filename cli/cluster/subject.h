/* The job that a command is about. */
#pragma once

#include "cluster/store.h"
#include "ui/screen.h"

struct goal {
    enum phase phase;
    int64_t attempt; /* that one or a later one */
    int64_t slices;  /* 0 for any count */
    bool is_gone;
};

struct subject {
    struct cli *cli;
    const char *namespace, *name, *uid;
    struct store store;

    bool waits_later; /* the caller calls subject_await() */
    struct goal goal;
    int64_t generation, deadline_ms; /* the latter is 0 unless there is something to wait for */
};

/* Both return an exit status. The first takes what subject_run() does, and the second a TpuSliceJob. */
int subject_find(struct subject *subject, const char *written);
int subject_adopt(struct subject *subject, const cJSON *job);

/* Finds the job that is written as NAME, NAMESPACE/NAME, tsj/NAME or jobset/NAME, and acts on it. Both return
 * an exit status. */
int subject_run(struct cli *cli, const char *written, int (*act)(struct subject *subject));

/* The pods of all its attempts. */
struct query subject_pods(const struct subject *subject);

/* Both are NULL once it is gone. */
const struct item *subject_item(const struct subject *subject);
const struct tpu_job *subject_job(const struct subject *subject);

/* Shows what it is waiting for. */
void subject_show_progress(const struct subject *subject, struct spinner *spinner);

/* Patches its spec, which it takes over, and says that it was `done`. With --wait it goes on until the job
 * has reached the goal. Returns an exit status. */
int subject_change(struct subject *subject, cJSON *spec, const char *done, struct goal goal);

/* The part of that after the write. */
int subject_expect(struct subject *subject, struct goal goal);

/* Returns an exit status, or FOLLOW_INTERRUPTED. */
int subject_await(struct subject *subject);

#define WAIT_FLAGS(until)                                                                                    \
    {"wait", 0, NULL, "Wait until " until}, {"timeout", 0, "TIME", "Wait, but fail after this long"}
