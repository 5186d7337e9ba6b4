/* The objects by which a job asks for slices: ProvisioningRequests with their PodTemplates, and placeholder
 * pods. */
#pragma once

#include "core/model.h"

struct order_news {
    int64_t fulfilled; /* slices that the provider has delivered */
    bool expired;
    const char *failure, *delay; /* in the provider's words */
};

/* Of what the job's reservation asks for. */
struct order_news orders_news(struct core *core, const struct job *job);

/* Whether one of those requests has that booking. */
bool orders_booked(const struct job *job, const char *booking);

/* Whether one of them is Provisioned, which says that its VMs exist, and no Node of it has been seen yet. */
bool orders_await_nodes(const struct core *core, const struct job *job);

/* The name of the request that brought the slice, if it is the job's and no older than that serial. */
const char *orders_source(const struct job *job, const struct slice *slice, int64_t first_serial);

/* Creates what the stored record asks for, and deletes what it no longer does. */
void orders_converge(struct core *core, struct job *job);

/* Whether a placeholder may still take up a host's chips. */
bool orders_have_placeholder(const struct job *job);
