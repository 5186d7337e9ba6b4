/* A copy of some of the cluster's objects: listed once, and then kept current if a command follows them. */
#pragma once

#include "cluster/cluster.h"
#include "util/map.h"

struct item {
    struct object *object;
    cJSON *json;              /* NULL unless it was asked for */
    unsigned listing, change; /* the latter as its shelf counts them */
};

/* The objects of one kind. */
struct shelf {
    struct query query;
    struct map items;
    bool loaded, keeps_json;
    struct kube_reflector *reflector;
    unsigned listing, changes, last_removal;
    char *trouble; /* why the watch is down */
    int trouble_code;
};

/* A zeroed one is empty. */
struct store {
    struct shelf shelves[KIND_COUNT];
};

void store_fini(struct store *store);

/* Runs a command with an empty store. */
int store_run(struct cli *cli, int (*act)(struct cli *cli, struct store *store));

/* Replaces what it has of that kind. */
struct reply store_load(struct cli *cli, struct store *store, struct query query, bool keep_json);

/* The same, but prints a failure. Returns an exit status. */
int store_require(struct cli *cli, struct store *store, struct query query, bool keep_json);

/* As if the query had found just this object. */
void store_seed(struct store *store, struct query query, const cJSON *json);

/* Lists and watches in the background, whenever the loop runs. The shelf is loaded once the list is in. */
void store_watch(struct cli *cli, struct store *store, struct query query);

/* Lists a kind afresh, and stops following it. */
void store_freeze(struct cli *cli, struct store *store, enum kind kind);

/* Sorted by key, and valid until the store next changes. The second gives the objects themselves. */
struct vec store_items(struct arena *arena, const struct store *store, enum kind kind);
struct vec store_objects(struct arena *arena, const struct store *store, enum kind kind);

/* Copies of every object whose JSON was kept, as a List. */
cJSON *store_to_list(struct arena *arena, const struct store *store) NEVER_NULL;

/* Why the copy may be out of date, or NULL. */
const char *store_trouble(const struct store *store);

enum { FOLLOW_ON = -1, FOLLOW_INTERRUPTED = -2 };

/* Watches all that was loaded, and calls `turn` soon after each change and a few times a second, until it
 * returns something other than FOLLOW_ON or the user interrupts. Returns that. With `keyboard`, q interrupts
 * too. Each turn has a fresh `cli->arena`. */
int store_follow(struct cli *cli, struct store *store, bool keyboard, int (*turn)(void *user), void *user);
