/* Users' own JobSets as gangs. */
#include "core/types/keys.h"
#include "core/types/source.h"
#include "test_api_objects.h"
#include "unit.h"
#include "util/str.h"

#define POD(topology, chips, policy)                                                                         \
    "'template':{'spec':{'restartPolicy':'" policy "','nodeSelector':{'" LABEL_ACCELERATOR                   \
    "':'tpu-v5-lite-podslice','" LABEL_TOPOLOGY "':'" topology "'},'containers':[{'name':'c','resources':"   \
    "{'limits':{'" RESOURCE_TPU "':" chips "}}}]}}"
#define SLICE "'parallelism':2," POD("2x4", "4", "Never")
#define ON_3(action)                                                                                         \
    ",'podFailurePolicy':{'rules':[{'action':'" action "','onExitCodes':{'operator':'In','values':[3]}}]}"

static const struct source *jobset(const char *job_spec, const char *failure_policy, const char *options)
{
    const struct child *child = decode_text(
        KIND_JOBSET, TEXT("{'metadata':{'name':'a','labels':{'" LABEL_MANAGED
                          "':'true'},'annotations':{'" ANNOTATION_OPTIONS
                          "':'%s'}},'spec':{'failurePolicy':{%s},'replicatedJobs':[{'name':'r','replicas':2,"
                          "'template':{'spec':{%s}}}]}}",
                          options, failure_policy, job_spec));
    ck_assert(child->source);
    return child->source;
}

static const struct {
    const char *job, *policy;
    int64_t tries, tries_on_3, restart_limit;
} budgets[] = {
    {SLICE, "", 7, 0, 0},
    {SLICE ",'backoffLimit':0", "'rules':[{'name':'slicegate','action':'RestartJobSetAndIgnoreMaxRestarts'}]",
     1, 0, 0},
    {SLICE ",'backoffLimit':1", "'maxRestarts':2", 6, 0, 0},
    {SLICE ",'backoffLimit':2147483647", "'maxRestarts':2147483647", INT32_MAX, 0, 0},
    {SLICE ",'backoffLimit':1" ON_3("FailJob"), "'maxRestarts':2", 6, 3, 0},
    {SLICE ",'backoffLimit':1" ON_3("Ignore"), "", 2, UNCOUNTED, 0},
    {SLICE ",'backoffLimit':0" ON_3("FailJob"),
     "'maxRestarts':2,'rules':[{'action':'FailJobSet','onJobFailureReasons':['PodFailurePolicy']}]", 3, 1, 0},
    {SLICE ",'backoffLimit':0",
     "'maxRestarts':2,'rules':[{'action':'FailJobSet','targetReplicatedJobs':['head']}]", 3, 0, 0},
    {SLICE, "'rules':[{'action':'RestartJobSetAndIgnoreMaxRestarts'}]", UNCOUNTED, 0, 0},
    {"'parallelism':2,'backoffLimit':4," POD("2x4", "4", "OnFailure"), "'maxRestarts':1", 2, 0, 4},
};

START_TEST(the_policies_become_numbers_of_tries)
{
    const struct role *role = jobset(budgets[_i].job, budgets[_i].policy, "")->roles.at;
    ck_assert_int_eq(role->tries, budgets[_i].tries);
    ck_assert_int_eq(role->rules.len ? role->rules.at->tries : 0, budgets[_i].tries_on_3);
    ck_assert_int_eq(role->restart_limit, budgets[_i].restart_limit);
}
END_TEST

static const struct {
    const char *job, *words;
} requests[] = {
    {SLICE, "'slices':2,"},
    {"'parallelism':3," POD("2x4", "8", "Never"), "'slices':6,"},
    {SLICE ",'activeDeadlineSeconds':60", "'maxRunSeconds':60,"},
    {"'parallelism':1," POD("2x4", "4", "Never"), "has 2 hosts"},
    {"'parallelism':0," POD("2x2", "4", "Never"), "asks for 0 slices"},
    {SLICE ",'completions':4", "all pods must start together"},
    {SLICE ",'backoffLimitPerIndex':1", "backoffLimitPerIndex"},
    {POD("", "4", "Never"), "must name both"},
    {"'template':7", "none of its pods requests"},
};

START_TEST(the_request_follows_from_the_spec)
{
    const char *request = jobset(requests[_i].job, "", "")->request;
    ck_assert_msg(str_contains(request, mock_json(requests[_i].words)), "%s", request);
}
END_TEST

static const struct {
    const char *text, *json, *problem;
} options[] = {
    {"", NULL, NULL},
    {"# nothing", NULL, NULL},
    {"\\ufeffmaxRunSeconds: 60\\r\\n", "{'maxRunSeconds':60}", NULL},
    {"{flavors: [v5e]}", "{'flavors':['v5e']}", NULL},
    {"maxRunSeconds=60", NULL, "must be one YAML map"},
    {"restart: 3", NULL, "must be one YAML map"},
    {"slices: 9", NULL, "'slices' is no option"},
    {"restart: {max: 1}", NULL, "'restart.max' is no option"},
    {"a: [", NULL, "is not YAML"},
};

START_TEST(options_are_read_or_refused_by_name)
{
    const struct source *source = jobset(SLICE, "", options[_i].text);
    ck_assert_pstr_eq(source->options, options[_i].json ? mock_json(options[_i].json) : NULL);
    if (options[_i].problem)
        ck_assert_msg(str_contains(source->problem, mock_json(options[_i].problem)), "%s", source->problem);
    else
        ck_assert_ptr_null(source->problem);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, decoded_free);
    ADD_TABLE_TEST(tests, the_policies_become_numbers_of_tries, budgets);
    ADD_TABLE_TEST(tests, the_request_follows_from_the_spec, requests);
    ADD_TABLE_TEST(tests, options_are_read_or_refused_by_name, options);
}
