/* A quantity that is accepted agrees with the same sum done in floating point. */
#include <math.h>

#include "fuzz.h"
#include "util/quantity.h"

static long double approximate(const char *text)
{
    static const char decimal[] = "num kMGTPE", binary[] = " KMGTPE";
    char *suffix = NULL;
    long double value = strtold(text, &suffix);
    if (!*suffix)
        return value;
    if (suffix[1] == 'i')
        return value * powl(1024, (long double)strcspn(binary, (char[]){*suffix, 0}));
    return value * powl(1000, (long double)strcspn(decimal, (char[]){*suffix, 0}) - 3);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    int64_t milli = 0;
    if (quantity_parse_milli(text, &milli) == 0) {
        long double expected = fminl(approximate(text) * 1000, (long double)INT64_MAX);
        assert(milli >= 0 && fabsl((long double)milli - expected) <= 1 + expected * 1e-12L);
    }
    free(text);
    return 0;
}
