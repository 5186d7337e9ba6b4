/* races [NAME]: plays interleavings that only one seed in thousands meets, or one of them with a trace. */
#include <stdio.h>
#include <stdlib.h>

#include "util/str.h"

#include "../oracle/oracle.h"
#include "script.h"

static const struct race *const subjects[] = {admission_races, claim_races, gang_races, cube_races,
                                              fencing_races};

static bool passes(const struct race *race, bool tracing)
{
    struct world *world = world_new(1);
    world->tracing = tracing;
    race->play(world);
    oracle_settle(world);
    bool passed = !world->broken;
    if (!passed)
        printf("%s broke \"%s\": %s\n", race->name, world->broken, world->failure);
    world_free(world);
    return passed;
}

int main(int argc, char **argv)
{
    const char *only = argc > 1 ? argv[1] : NULL;
    int passed = 0, failed = 0;
    for (size_t i = 0; i < ARRAY_LEN(subjects); i++)
        for (const struct race *race = subjects[i]; race->name; race++)
            if (!only || str_eq(race->name, only))
                *(passes(race, only != NULL) ? &passed : &failed) += 1;
    printf("%d passed, %d failed\n", passed, failed);
    return passed && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
