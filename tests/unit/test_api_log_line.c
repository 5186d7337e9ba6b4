/* What lines of logs say of progress. */
#include <stdlib.h>
#include <string.h>

#include "api/log_line.h"
#include "core/types/status.h"
#include "unit.h"

#define DIR "gs://b/run"
#define COMMIT(path)                                                                                         \
    "INFO:absl:[process=0][thread=t] Finished saving checkpoint (finalized tmp dir) to `" path "`."

static const struct {
    enum log_format format;
    const char *dir, *line;
    int64_t step;
    const char *checkpoint;
} lines[] = {
    {LOGS_MAXTEXT, DIR, "I0706 1 m.py:9] completed step: 12, seconds: 0.5, loss: 2", 12, NULL},
    {LOGS_MAXTEXT, DIR, "\033[32mcompleted step:   0, seconds: 9\033[0m", 0, NULL},
    {LOGS_MAXTEXT, DIR, "completed step: 12345678901234567890, seconds: 1", UNSET, NULL},
    {LOGS_MAXTEXT, DIR, "restoring from this run's directory step 40", UNSET, NULL},
    {LOGS_MAXTEXT, DIR, "Started an asynchronous checkpoint save for step 40", UNSET, NULL},
    {LOGS_MAXTEXT, DIR, COMMIT(DIR "/checkpoints/40"), 40, DIR "/checkpoints/40"},
    {LOGS_ORBAX, DIR "/", COMMIT(DIR "/ckpt_0040"), 40, DIR "/ckpt_0040"},
    {LOGS_ORBAX, NULL, COMMIT(DIR "/40"), 40, DIR "/40"},
    {LOGS_ORBAX, "/nfs/7", COMMIT("/nfs/7/40"), 40, "/nfs/7/40"},
    {LOGS_ORBAX, "/nfs/7", COMMIT("/nfs/7/ckpt_40"), 40, "/nfs/7/ckpt_40"},
    {LOGS_ORBAX, NULL, COMMIT("/nfs/40"), UNSET, NULL},
    {LOGS_ORBAX, DIR, COMMIT("/local/40"), UNSET, NULL},
    {LOGS_ORBAX, DIR, COMMIT(DIR "2/40"), UNSET, NULL},
    {LOGS_ORBAX, DIR, COMMIT(DIR "/../other/40"), UNSET, NULL},
    {LOGS_ORBAX, DIR, COMMIT(DIR "/40/items"), UNSET, NULL},
    {LOGS_ORBAX, DIR, COMMIT(DIR "/40/layer1"), UNSET, NULL},
    {LOGS_ORBAX, DIR, COMMIT(DIR "/40.orbax-checkpoint-tmp/layer1"), UNSET, NULL},
    {LOGS_ORBAX, DIR, COMMIT("%s"), UNSET, NULL},
    {LOGS_ORBAX, DIR, "[process=0] CheckpointManager Save Finalize is done on all hosts.", UNSET, NULL},
    {LOGS_ORBAX, DIR, "[process=0] Finished blocking save. Continuing to save to " DIR "/40.", UNSET, NULL},
    {LOGS_AXLEARN, DIR, "gpt_trainer process   3 step      100] loss=2.5", 100, NULL},
    {LOGS_AXLEARN, DIR, "gpt_trainer process   0 step       -1] Starting", UNSET, NULL},
    {LOGS_AXLEARN, DIR, "Serialization of " DIR "/step_00000100 completed in 2 seconds.", 100,
     DIR "/step_00000100"},
    {LOGS_LEVANTER, DIR, "INFO :: Saved checkpoint to " DIR "/step-9 for step 9", 9, DIR "/step-9"},
    {LOGS_LEVANTER, DIR, "INFO :: Saving checkpoint to " DIR "/step-9 for step 9", UNSET, NULL},
    {LOGS_BY_PATTERNS, DIR, "epoch 2 (warm) it=77 lr=1", 77, NULL},
    {LOGS_BY_PATTERNS, DIR, "it=77 epoch 2", UNSET, NULL},
    {LOGS_BY_PATTERNS, DIR, "kept " DIR "/latest.", UNSET, DIR "/latest"},
    {LOGS_BY_PATTERNS, DIR, "", UNSET, NULL},
};

START_TEST(a_line_shows_a_step_or_a_real_commit)
{
    const struct log_settings settings = {lines[_i].format, "epoch *it={step}", "kept {path}"};
    struct log_finding found = log_line_read(&settings, lines[_i].dir, lines[_i].line);
    char *checkpoint = found.checkpoint ? strndup(found.checkpoint, found.checkpoint_length) : NULL;
    ck_assert_int_eq(found.step, lines[_i].step);
    ck_assert_pstr_eq(checkpoint, lines[_i].checkpoint);
    free(checkpoint);
}
END_TEST

START_TEST(a_line_may_name_its_process)
{
    ck_assert_int_eq(
        log_line_read(&(struct log_settings){.format = LOGS_ORBAX}, NULL, "x [process=12][t]").process, 12);
    ck_assert_int_eq(
        log_line_read(&(struct log_settings){.format = LOGS_AXLEARN}, NULL, "t process   0 step    -1]")
            .process,
        0);
    ck_assert_int_eq(log_line_read(&(struct log_settings){.format = LOGS_ORBAX}, NULL, "[process=]").process,
                     UNSET);
}
END_TEST

START_TEST(a_pattern_that_would_run_long_is_given_up)
{
    const struct log_settings settings = {LOGS_BY_PATTERNS, "a{path} is {step}", NULL};
    char line[LONGEST_LOG_LINE] = "";
    memset(line, 'a', 2000);
    memcpy(line + 2000, " no ab is 5", sizeof " no ab is 5");
    ck_assert_int_eq(log_line_read(&settings, NULL, line + 1990).step, 5);
    ck_assert_int_eq(log_line_read(&settings, NULL, line).step, UNSET);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_line_shows_a_step_or_a_real_commit, lines);
    tcase_add_test(tests, a_line_may_name_its_process);
    tcase_add_test(tests, a_pattern_that_would_run_long_is_given_up);
}
