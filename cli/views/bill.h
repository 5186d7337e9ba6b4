/* What jobs have used up to now. A status counts only up to its last write, and its meter tells the rest. */
#pragma once

#include "core/types/objects.h"

struct bill {
    int64_t jobs;
    double chip_hours, cost;
    double unpriced_chip_hours; /* in flavors without a price, and so missing from the cost */
    bool priced;                /* some flavor had one */
    int64_t spent_ms[SPENT_COUNT];
};

void bill_add(struct bill *bill, const struct record *status, int64_t now_ms);

/* It counts no job. */
void bill_add_use(struct bill *bill, const struct queue_use *use);

/* The time that is neither queued nor suspended, and the percentage of it spent running, or UNSET. */
int64_t bill_admitted_ms(const struct bill *bill);
double bill_availability(const struct bill *bill);
