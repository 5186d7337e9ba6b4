/* Which jobs a step visits. A job is idle until something that concerns it changes, until a time that it
 * asked for, or until the outbox has a slot for its write. Whatever else a visit depends on must call
 * requeue_next_step(). The simulation checks this against steps that skip nothing. */
#pragma once

#include "core/writes/outbox.h"
#include "util/heap.h"

struct core;

struct work_item {
    uint64_t serial; /* items are visited in the order in which they were made */
    bool is_queued;
    struct requeue requeue;
    struct heap_timer timer;
    struct backlog *backlog; /* in which it waits for a slot, or NULL */
    struct work_item *prev, *next;
};

/* Oldest first. */
struct backlog {
    struct work_item *first;
    size_t len;
};

typedef void visit_fn(struct core *core, struct work_item *item);

struct workqueue {
    struct step *step;
    const struct outbox *outbox;
    struct core *core;
    visit_fn *note_change; /* told of each workqueue_add_changed() */

    struct vec queued;
    struct heap timers;
    struct backlog backlogs[URGENCY_COUNT];
    struct backlog soon, later; /* see workqueue_postpone() */
    uint64_t last_serial;
    visit_fn *prepare; /* set during a step */
    bool is_under_way; /* past the first phase */
};

void workqueue_register(struct workqueue *queue, struct work_item *item);
void workqueue_forget(struct workqueue *queue, struct work_item *item);

/* The next step visits it, or what is left of the present one does. Its record may then be edited. */
void workqueue_add(struct workqueue *queue, struct work_item *item);

/* The same, because something has changed that other jobs, or its own status, may depend on. */
void workqueue_add_changed(struct workqueue *queue, struct work_item *item);

/* One of the next steps visits it. Each takes workqueue_part() urgent ones or, once none is left, a few times
 * as many others, so that no step is long. */
void workqueue_postpone(struct workqueue *queue, struct work_item *item, bool is_urgent);
size_t workqueue_part(const struct workqueue *queue);
void workqueue_add_part(struct workqueue *queue);
/* Whether any of them are left for another step. */
bool workqueue_is_behind(const struct workqueue *queue);

/* A step calls these in order, and workqueue_visit_all() once for each of its phases. `prepare` starts every
 * visit, also of items that are added later in the step. */
void workqueue_add_due(struct workqueue *queue);
void workqueue_begin(struct workqueue *queue, visit_fn *prepare);
void workqueue_visit_all(struct workqueue *queue, visit_fn *visit);
void workqueue_end(struct workqueue *queue);

/* One item, queued or not. What an idle one asks to be requeued for is ignored. */
void workqueue_visit(struct workqueue *queue, struct work_item *item, visit_fn *visit);

/* When the first idle item is due. */
int64_t workqueue_next_ms(const struct workqueue *queue);

void workqueue_fini(struct workqueue *queue);
