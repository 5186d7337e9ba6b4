#include "views/bill.h"

#include "util/timefmt.h"

#define MICROS 1e6

static void charge(struct bill *bill, double chip_hours, bool priced, double cost)
{
    bill->chip_hours += chip_hours;
    bill->priced = bill->priced || priced;
    if (priced)
        bill->cost += cost;
    else
        bill->unpriced_chip_hours += chip_hours;
}

void bill_add(struct bill *bill, const struct record *status, int64_t now_ms)
{
    const struct accounting *accounting = &status->accounting;
    bill->jobs++;
    for (enum spent spent = SPENT_QUEUED; spent < SPENT_COUNT; spent++)
        bill->spent_ms[spent] += accounting->spent_ms[spent];
    LIST_EACH(struct flavor_use, use, accounting->by_flavor)
        charge(bill, (double)use->chip_ms / HOUR_MS, use->cost_micros != UNSET,
               (double)use->cost_micros / MICROS);

    const struct meter *meter = &status->meter;
    int64_t elapsed_ms = accounting->through_ms ? MAX(now_ms - accounting->through_ms, 0) : 0;
    double chip_hours = (double)meter->chips * (double)elapsed_ms / HOUR_MS;
    if (meter->spent != SPENT_NOT)
        bill->spent_ms[meter->spent] += elapsed_ms;
    if (meter->chips)
        charge(bill, chip_hours, meter->price_micros != UNSET,
               chip_hours * (double)meter->price_micros / MICROS);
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
