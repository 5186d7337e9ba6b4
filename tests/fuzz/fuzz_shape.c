/* The input is "CHIPS ACCELERATOR [TOPOLOGY]" with one digit of chips. A shape that is offered fills whole
 * hosts, and those hosts show the same shape. */
#include "core/types/shape.h"
#include "fuzz.h"
#include "util/str.h"

static void check(struct arena *arena, int64_t chips, const char *accelerator, const char *topology)
{
    struct shape shape = shape_of_host(arena, accelerator, topology, chips, chips / 2);
    assert(!shape.topology || shape_hosts(&shape) * shape.host_chips == shape.chips);

    const char *problem = shape_resolve(arena, accelerator, topology, chips, &shape);
    problem = problem ? problem : shape_check(arena, &shape);
    if (problem) {
        assert(str_starts(problem, "spec.") && str_is_printable(problem));
        return;
    }
    assert(shape.chips > 0 && shape_hosts(&shape) * shape.host_chips == shape.chips);
    struct shape shown = shape_of_host(arena, shape_label(&shape), shape.topology, shape.host_chips, 0);
    assert(shape_equal(&shape, &shown));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    char *text = fuzz_text(data + 2, size - 2), *topology = strchr(text, ' ');
    if (topology)
        *topology++ = '\0';
    struct arena *arena = arena_new();
    check(arena, data[0] % 16, text, topology);
    arena_free(arena);
    free(text);
    return 0;
}
