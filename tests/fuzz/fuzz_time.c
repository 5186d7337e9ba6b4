/* A time or duration that is accepted can be written and read back. */
#include "fuzz.h"
#include "util/timefmt.h"

#define YEAR_9999_MS INT64_C(253370764800000)

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    int64_t ms = 0, again_ms = -1;
    if (time_parse(text, &ms) == 0 && ms >= 0 && ms < YEAR_9999_MS) {
        time_parse(time_text(ms).text, &again_ms);
        assert(again_ms == ms);
    }
    if (duration_parse(text, &ms) == 0) {
        duration_parse(duration_text(ms).text, &again_ms);
        assert(again_ms == (ms < SECOND_MS ? ms : whole_seconds(ms)));
    }
    free(text);
    return 0;
}
