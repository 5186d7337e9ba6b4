/* The input is a pattern and a line. A checkpoint that is found lies within the line. */
#include "api/log_line.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *pattern = fuzz_text(data, size), *line = strchrnul(pattern, '\n');
    if (*line)
        *line++ = 0;
    for (enum log_format format = LOGS_MAXTEXT; format <= LOGS_BY_PATTERNS; format++) {
        struct log_finding found =
            log_line_read(&(struct log_settings){format, pattern, pattern}, "/d", line);
        assert(!found.checkpoint ||
               (found.checkpoint >= line && found.checkpoint_length <= strlen(found.checkpoint)));
    }
    free(pattern);
    return 0;
}
