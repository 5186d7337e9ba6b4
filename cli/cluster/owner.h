/* A workload with several gangs, written as KIND/NAME. */
#pragma once

#include "cluster/store.h"

struct owner {
    const char *kind; /* NULL if the text names no such workload */
    const char *api, *resource, *name;
    bool has_groups; /* if not, each of its pods is a gang */
};

/* A job in a namespace that is called like a kind comes first. */
struct owner owner_parse(struct cli *cli, const char *written);

/* Loads the jobs of its namespace, and lists its own as struct item. Returns an exit status. */
int owner_find_gangs(struct cli *cli, struct owner owner, struct store *store, struct vec *gangs);
