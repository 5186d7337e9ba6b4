/* A report that is accepted is within its limits, and only the signed text passes for a token. */
#include "api/report.h"
#include "fuzz.h"
#include "util/str.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct arena *arena = arena_new();
    struct report report = {0};
    if (!report_parse(arena, text, size, &report)) {
        const char *checkpoint = str_or(report.checkpoint, "");
        assert(report.step >= UNSET && report.step <= INT64_C(9007199254740992));
        assert(strlen(checkpoint) <= MOST_CHECKPOINT_BYTES && str_is_printable(checkpoint));
    }
    if (report_verify(arena, "key", "ml/llama", text, &report))
        assert(str_eq(text, report_token(arena, "key", "ml/llama", report.job_uid, report.attempt)));
    assert(report_verify(arena, "key", "ml/llama", report_token(arena, "key", "ml/llama", text, 1), &report));
    assert(str_eq(report.job_uid, text));
    arena_free(arena);
    free(text);
    return 0;
}
