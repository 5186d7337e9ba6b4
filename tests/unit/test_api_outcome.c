#include <string.h>

#include "api/request.h"
#include "core/types/keys.h"
#include "mock_text.h"

static struct outcome outcome_of(enum write_type type, enum kind kind, const char *body)
{
    cJSON *json = json_parse(mock_json(body), strlen(body));
    struct outcome outcome = api_outcome(unit_arena, &(struct api_request){.type = type, .kind = kind},
                                         &(struct api_reply){.code = 200, .body = json});
    cJSON_Delete(json);
    return outcome;
}

#define DENIED(name) "admission webhook \"" name "\" denied the request: no"
#define UNREACHED "Internal error occurred: failed calling webhook \"vjobset.kb.io\": connection refused"
static const struct {
    int code;
    bool maybe_applied;
    const char *message;
    enum result result;
} failures[] = {
    {409, false, "", RESULT_CONFLICT},
    {409, true, "", RESULT_UNKNOWN},
    {404, false, "", RESULT_GONE},
    {400, false, "strict decoding error", RESULT_INVALID},
    {413, false, "", RESULT_INVALID},
    {422, false, "metadata.uid: Invalid value", RESULT_INVALID},
    {403, false, DENIED("vjobset.kb.io"), RESULT_INVALID},
    {400, false, DENIED("mjobset.kb.io"), RESULT_INVALID},
    {400, false, DENIED("policy.example"), RESULT_REFUSED},
    {422, false, "Invalid value: " DENIED("quoted"), RESULT_INVALID},
    {422, false, "pods \"p\" is forbidden: ValidatingAdmissionPolicy 'p' with binding 'b' denied request: no",
     RESULT_REFUSED},
    {401, false, "", RESULT_REFUSED},
    {403, false, "exceeded quota", RESULT_REFUSED},
    {500, true, UNREACHED, RESULT_UNKNOWN},
    {500, false, UNREACHED, RESULT_RETRY},
    {429, false, "", RESULT_RETRY},
    {302, false, "", RESULT_RETRY},
    {0, false, "connection refused", RESULT_RETRY},
    {0, true, "timed out", RESULT_UNKNOWN},
};

START_TEST(failures_are_told_apart)
{
    struct api_reply reply = {failures[_i].code, failures[_i].maybe_applied, failures[_i].message, 2000,
                              NULL};
    struct outcome outcome =
        api_outcome(unit_arena, &(struct api_request){.type = WRITE_CREATE_JOBSET}, &reply);
    ck_assert_int_eq(outcome.result, failures[_i].result);
    ck_assert_str_eq(outcome.message, failures[_i].message);
    ck_assert(outcome.retry_after_ms == 2000 && !outcome.object);
}
END_TEST

START_TEST(keeping_a_pod_that_was_replaced_is_a_conflict)
{
    struct api_reply reply = {.code = 422,
                              .message = "metadata.uid: Invalid value: \"u\": field is immutable"};
    ck_assert_int_eq(api_outcome(unit_arena, &(struct api_request){.type = WRITE_KEEP_POD}, &reply).result,
                     RESULT_CONFLICT);
}
END_TEST

START_TEST(messages_hold_no_token_and_are_capped)
{
    struct api_request request = {.token = "u.1.ab"};
    struct api_reply reply = {.code = 422, .message = "Value:\"u.1.ab\"\nu.1.ab"};
    ck_assert_str_eq(api_outcome(unit_arena, &request, &reply).message, "Value:\"******\" ******");
    reply.message = mock_repeat("x", 100000);
    ck_assert_uint_eq(strlen(api_outcome(unit_arena, &request, &reply).message), 1500);
}
END_TEST

START_TEST(only_some_replies_bring_an_object)
{
    const char *named = "{'metadata':{'name':'a','resourceVersion':'8'},'spec':{}}";
    struct outcome outcome = outcome_of(WRITE_NODE_LABELS, KIND_NODE, named);
    ck_assert(outcome.result == RESULT_APPLIED && outcome.object && str_eq(outcome.object->version, "8"));
    object_free(outcome.object);

    static const enum write_type without[] = {WRITE_DELETE, WRITE_KEEP_POD, WRITE_DRY_RUN, WRITE_EVENT};
    for (size_t i = 0; i < ARRAY_LEN(without); i++) {
        outcome = outcome_of(without[i], KIND_JOBSET, named);
        ck_assert(outcome.result == RESULT_APPLIED && !outcome.object);
    }
    outcome = outcome_of(WRITE_READ, KIND_POD, named);
    ck_assert(outcome.result == RESULT_APPLIED && !outcome.object);
    ck_assert_int_eq(outcome_of(WRITE_READ, KIND_JOBSET, "<html>").result, RESULT_UNKNOWN);
}
END_TEST

#define POD(metadata, phase)                                                                                 \
    "{'metadata':{'name':'p','labels':{'" LABEL_JOB_UID "':'u'}" metadata                                    \
    "},'spec':{},'status':{'phase':'" phase "'}}"
#define DELETED(grace) ",'deletionTimestamp':'2026-01-01T00:00:00Z','deletionGracePeriodSeconds':" #grace
static const struct {
    const char *items;
    enum result result;
} counts[] = {
    {"", RESULT_APPLIED},
    {POD("", "Succeeded") "," POD("", "Failed") "," POD(DELETED(0), "Running"), RESULT_APPLIED},
    {POD("", "Failed") "," POD("", "Pending"), RESULT_CONFLICT},
    {POD(DELETED(30), "Running"), RESULT_CONFLICT},
    {"{}", RESULT_CONFLICT},
};

START_TEST(pods_are_counted_only_when_all_have_stopped)
{
    const char *list = TEXT("{'metadata':{'resourceVersion':'1'},'items':[%s]}", counts[_i].items);
    ck_assert_int_eq(outcome_of(WRITE_COUNT_PODS, KIND_POD, list).result, counts[_i].result);
    ck_assert_int_eq(outcome_of(WRITE_COUNT_PODS, KIND_POD, "<html>").result, RESULT_RETRY);
}
END_TEST

static const struct {
    enum kind kind;
    const char *said, *meant;
} refusals[] = {
    {KIND_JOBSET,
     "cannot be handled: strict decoding error: unknown field "
     "\"spec.replicatedJobs[1].template.spec.template.spec.x\"",
     "unknown field \"spec.template.spec.x\""},
    {KIND_JOBSET,
     "into Go struct field EnvVar.spec.replicatedJobs.template.spec.template.spec.env of type string",
     "into Go struct field EnvVar spec.companions[0].template.spec.env of type string"},
    {KIND_JOBSET, "spec.replicatedJobs[9].template.spec.template.x, spec.replicatedJobs[",
     "spec.replicatedJobs[9].template.spec.template.x, spec.replicatedJobs["},
    {KIND_BATCH_JOB, "Job.batch \"a-x\" is invalid: spec.template.spec.image: Required",
     "spec.companions[0].template.spec.image: Required"},
    {KIND_POD, "Pod \"a-x\" is invalid: [spec.a: bad, metadata.labels: bad, myspec.b]",
     "[spec.companions[0].template.spec.a: bad, spec.companions[0].template.metadata.labels: bad, myspec.b]"},
    {KIND_POD, "Pod \"a-x\" is invalid: ", "Pod \"a-x\" is invalid:"},
};

START_TEST(a_refusal_points_into_the_job_that_the_user_wrote)
{
    static const char *const paths[] = {"spec.companions[0].template", "spec.template"};
    struct api_request request = {
        .type = WRITE_DRY_RUN, .kind = refusals[_i].kind, .template_paths = {paths, 2}};
    ck_assert_str_eq(
        api_outcome(unit_arena, &request, &(struct api_reply){.code = 422, .message = refusals[_i].said})
            .message,
        refusals[_i].meant);
}
END_TEST

static const struct {
    const char *quota;
    enum result result;
} quotas[] = {
    {"'status':{'hard':{'requests.google.com/tpu':'16'},'used':{'requests.google.com/tpu':'8'}}",
     RESULT_APPLIED},
    {"'status':{'hard':{'requests.google.com/tpu':'16'},'used':{'requests.google.com/tpu':'12'}}",
     RESULT_REFUSED},
    {"'status':{'hard':{'count/pods':'1'}}", RESULT_REFUSED},
    {"'status':{'hard':{'cpu':'2999m'}}", RESULT_REFUSED},
    {"'status':{'hard':{'memory':'0','pods':'many'}}", RESULT_APPLIED},
    {"'spec':{'scopes':['Terminating']},'status':{'hard':{'pods':'0'}}", RESULT_APPLIED},
};

START_TEST(a_namespace_must_have_room_for_the_whole_set)
{
    const char *text = mock_json(TEXT("{'items':[{%s}]}", quotas[_i].quota));
    cJSON *list = json_parse(text, strlen(text));
    struct api_request request = {.type = WRITE_DRY_RUN,
                                  .kind = KIND_NAMESPACE,
                                  .headroom = {.pods = 2000, .chips = 8000, .cpu = 3000}};
    ck_assert_int_eq(api_outcome(unit_arena, &request, &(struct api_reply){.code = 200, .body = list}).result,
                     quotas[_i].result);
    cJSON_Delete(list);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    ADD_TABLE_TEST(tests, a_refusal_points_into_the_job_that_the_user_wrote, refusals);
    ADD_TABLE_TEST(tests, a_namespace_must_have_room_for_the_whole_set, quotas);
    ADD_TABLE_TEST(tests, failures_are_told_apart, failures);
    tcase_add_test(tests, keeping_a_pod_that_was_replaced_is_a_conflict);
    tcase_add_test(tests, messages_hold_no_token_and_are_capped);
    tcase_add_test(tests, only_some_replies_bring_an_object);
    ADD_TABLE_TEST(tests, pods_are_counted_only_when_all_have_stopped, counts);
}
