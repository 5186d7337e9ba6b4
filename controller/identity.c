#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "controller.h"
#include "util/file.h"
#include "util/random.h"
#include "util/str.h"

const char *identity_hostname(struct arena *arena)
{
    char name[HOST_NAME_MAX + 1] = "";
    gethostname(name, sizeof name - 1);
    return str_tidy(arena, str_or(name, "localhost"), HOST_NAME_MAX);
}

/* Only one process at a time can listen on an address in one network namespace of one running kernel. So
 * whoever held the Lease from the same place has ended, and its term need not be waited out. */
void identity_choose(struct arena *arena, const struct listener *listener, struct kube_lease_options *lease)
{
    struct buf boot_id = {0};
    char network[64] = "";
    bool known = file_read("/proc/sys/kernel/random/boot_id", 64, &boot_id) == 0 && boot_id.len &&
                 readlink("/proc/self/ns/net", network, sizeof network - 1) > 0;
    uint64_t place = str_hash(str_hash(str_hash(str_hash(0, buf_text(&boot_id)), network), listener->host),
                              listener->port);
    buf_fini(&boot_id);

    const char *prefix = arena_printf(arena, "%s_%016" PRIx64 "_", identity_hostname(arena), place);
    lease->identity = arena_printf(arena, "%s%s", prefix, random_hex(arena, 8));
    lease->predecessor_prefix = known ? prefix : NULL;
}
