#include "views/bill.h"

#include "util/timefmt.h"

#define MICROS 1e6

void bill_add_use(struct bill *bill, const struct queue_use *use)
{
    bill->chip_hours += (double)use->chip_ms / HOUR_MS;
    bill->unpriced_chip_hours += (double)use->unpriced_chip_ms / HOUR_MS;
    bill->cost += (double)use->cost_micros / MICROS;
    bill->priced = bill->priced || use->chip_ms > use->unpriced_chip_ms;
    for (enum spent spent = SPENT_QUEUED; spent < SPENT_COUNT; spent++)
        bill->spent_ms[spent] += use->spent_ms[spent];
}

static void add_present_queue(struct bill *bill, const struct record *status, int64_t now_ms)
{
    struct queue_use use = record_queue_use(status);
    bill_add_use(bill, &use);

    const struct meter *meter = &status->meter;
    int64_t elapsed_ms = status->accounting.through_ms ? MAX(now_ms - status->accounting.through_ms, 0) : 0;
    double chip_hours = (double)meter->chips * (double)elapsed_ms / HOUR_MS;
    if (meter->spent != SPENT_NOT)
        bill->spent_ms[meter->spent] += elapsed_ms;
    bill->chip_hours += chip_hours;
    if (meter->price_micros == UNSET)
        bill->unpriced_chip_hours += chip_hours;
    else
        bill->cost += chip_hours * (double)meter->price_micros / MICROS;
    bill->priced = bill->priced || (meter->chips && meter->price_micros != UNSET);
}

void bill_add(struct bill *bill, const struct record *status, int64_t now_ms)
{
    bill->jobs++;
    add_present_queue(bill, status, now_ms);
    LIST_EACH(struct queue_use, use, status->accounting.earlier_queues)
        bill_add_use(bill, use);
}

int64_t bill_admitted_ms(const struct bill *bill)
{
    return bill->spent_ms[SPENT_STARTING] + bill->spent_ms[SPENT_RUNNING] + bill->spent_ms[SPENT_RECOVERING];
}

double bill_availability(const struct bill *bill)
{
    int64_t whole_ms = bill_admitted_ms(bill);
    return whole_ms ? 100 * (double)bill->spent_ms[SPENT_RUNNING] / (double)whole_ms : UNSET;
}
