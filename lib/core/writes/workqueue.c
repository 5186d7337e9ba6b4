#include "core/writes/workqueue.h"

#include <utlist.h>

enum {
    BATCH_PER_BACKLOG = 4, /* few writes of a backlog are in flight at once */
    LATER_PER_SOON = 3,    /* an urgent job has pods and hosts to look at */
};

void workqueue_register(struct workqueue *queue, struct work_item *item)
{
    item->serial = ++queue->last_serial;
}

void workqueue_visit(struct workqueue *queue, struct work_item *item, visit_fn *visit)
{
    struct requeue ignored = NO_REQUEUE;
    struct requeue *outer = step_visit(queue->step, item->is_queued ? &item->requeue : &ignored);
    visit(queue->core, item);
    step_visit(queue->step, outer);
}

static void prepare_item(struct workqueue *queue, struct work_item *item)
{
    /* One that has missed some phases keeps what it asked for in them, and goes through all the next time. */
    if (queue->is_under_way)
        item->requeue.next_step = true;
    else
        item->requeue = NO_REQUEUE;
    workqueue_visit(queue, item, queue->prepare);
}

static void set_backlog(struct work_item *item, struct backlog *backlog)
{
    if (item->backlog == backlog)
        return;
    if (item->backlog) {
        DL_DELETE(item->backlog->first, item);
        item->backlog->len--;
    }
    if (backlog) {
        DL_APPEND(backlog->first, item);
        backlog->len++;
    }
    item->backlog = backlog;
}

void workqueue_add(struct workqueue *queue, struct work_item *item)
{
    if (item->is_queued)
        return;
    item->is_queued = true;
    if (item->backlog == &queue->soon || item->backlog == &queue->later)
        set_backlog(item, NULL);
    vec_push(&queue->queued, item);
    if (queue->prepare)
        prepare_item(queue, item);
}

void workqueue_add_changed(struct workqueue *queue, struct work_item *item)
{
    queue->note_change(queue->core, item);
    workqueue_add(queue, item);
}

void workqueue_postpone(struct workqueue *queue, struct work_item *item, bool is_urgent)
{
    if (!item->is_queued)
        set_backlog(item, is_urgent ? &queue->soon : &queue->later);
}

size_t workqueue_part(const struct workqueue *queue)
{
    size_t batch = step_batch(queue->step);
    return MAX(batch * batch / 16, 1);
}

void workqueue_add_part(struct workqueue *queue)
{
    size_t left = workqueue_part(queue);
    for (; left && queue->soon.first; left--)
        workqueue_add(queue, queue->soon.first);
    for (left *= LATER_PER_SOON; left && queue->later.first; left--)
        workqueue_add(queue, queue->later.first);
    if (workqueue_is_behind(queue))
        refresh_due_or_requeue(queue->step, queue->step->now_ms + 1);
}

bool workqueue_is_behind(const struct workqueue *queue)
{
    return queue->soon.len || queue->later.len;
}

void workqueue_forget(struct workqueue *queue, struct work_item *item)
{
    set_backlog(item, NULL);
    heap_remove(&queue->timers, &item->timer);
    if (item->is_queued && queue->queued.len)
        vec_remove(&queue->queued, item);
}

void workqueue_add_due(struct workqueue *queue)
{
    int64_t now_ms = queue->step->now_ms;
    while (workqueue_next_ms(queue) <= now_ms) {
        struct heap_timer *timer = heap_first(&queue->timers);
        struct work_item *item = CONTAINER_OF(timer, struct work_item, timer);
        heap_remove(&queue->timers, timer);
        (item->requeue.due_ms <= now_ms ? workqueue_add_changed : workqueue_add)(queue, item);
    }
    for (enum urgency urgency = URGENCY_LABELS; urgency < URGENCY_COUNT; urgency++) {
        size_t count = outbox_free_slots(queue->outbox, urgency)
                           ? MAX(step_batch(queue->step) / BATCH_PER_BACKLOG, 1)
                           : 0;
        for (struct work_item *item = queue->backlogs[urgency].first; item && count;
             item = item->next, count--)
            workqueue_add(queue, item);
    }
    workqueue_add_part(queue);
}

static int serial_order(const void *a, const void *b)
{
    return COMPARE((*(struct work_item *const *)a)->serial, (*(struct work_item *const *)b)->serial);
}

void workqueue_begin(struct workqueue *queue, visit_fn *prepare)
{
    queue->prepare = prepare;
    vec_sort(&queue->queued, serial_order);
    VEC_EACH(struct work_item, item, &queue->queued)
        prepare_item(queue, item);
}

void workqueue_visit_all(struct workqueue *queue, visit_fn *visit)
{
    queue->is_under_way = true;
    VEC_EACH(struct work_item, item, &queue->queued)
        workqueue_visit(queue, item, visit);
}

/* Returns whether it stays queued. */
static bool requeue_item(struct workqueue *queue, struct work_item *item)
{
    const struct requeue *requeue = &item->requeue;
    int64_t time_ms = MIN(requeue->due_ms, requeue->refresh_ms);
    if (time_ms == NEVER_MS)
        heap_remove(&queue->timers, &item->timer);
    else
        heap_set(&queue->timers, &item->timer, time_ms);
    struct backlog *backlog = NULL;
    for (enum urgency urgency = URGENCY_LABELS; !backlog && urgency < URGENCY_COUNT; urgency++)
        backlog = requeue->writes >> urgency & 1 ? &queue->backlogs[urgency] : NULL;
    set_backlog(item, backlog);
    bool has_urgent_write = requeue->writes & ((1U << URGENCY_LABELS) - 1);
    item->is_queued = requeue->next_step || has_urgent_write;
    return item->is_queued;
}

void workqueue_end(struct workqueue *queue)
{
    size_t kept = 0;
    VEC_EACH(struct work_item, item, &queue->queued)
        if (requeue_item(queue, item))
            queue->queued.at[kept++] = item;
    queue->queued.len = kept;
    queue->prepare = NULL;
    queue->is_under_way = false;
    /* Those that were taken from a backlog may have had nothing to write after all. */
    for (enum urgency urgency = URGENCY_LABELS; urgency < URGENCY_COUNT; urgency++)
        if (queue->backlogs[urgency].len && outbox_free_slots(queue->outbox, urgency) &&
            !queue->outbox->pending[urgency].len)
            refresh_due_or_requeue(queue->step, queue->step->now_ms + 1);
}

int64_t workqueue_next_ms(const struct workqueue *queue)
{
    const struct heap_timer *first = heap_first(&queue->timers);
    return first ? first->time_ms : NEVER_MS;
}

void workqueue_fini(struct workqueue *queue)
{
    vec_fini(&queue->queued);
    VEC_EACH(struct heap_timer, timer, &queue->timers.timers)
        timer->place = 0;
    vec_fini(&queue->timers.timers);
}
