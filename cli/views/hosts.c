#include "views/hosts.h"

#include "core/types/objects.h"
#include "ui/grid.h"
#include "ui/words.h"

static const char *state_of(const struct node *host)
{
    return host->shutting_down ? "ShuttingDown"
           : !host->ready      ? "NotReady"
           : host->cordoned    ? "Cordoned"
                               : "Ready";
}

void hosts_draw(struct page *page, const struct vec *hosts)
{
    struct grid grid = GRID(page, "HOST", "STATE", ">CHIPS");
    VEC_EACH(struct node, host, hosts)
        GRID_ROW(&grid, host->object.name, state_of(host), words_number(page->arena, host->chips));
    grid_draw(&grid, "");
}

cJSON *hosts_to_json(const struct vec *hosts)
{
    cJSON *list = json_array();
    VEC_EACH(struct node, host, hosts)
        json_push(list,
                  JSON_OBJECT({"host", json_string(host->object.name)},
                              {"state", json_string(state_of(host))}, {"chips", json_int(host->chips)}));
    return list;
}
