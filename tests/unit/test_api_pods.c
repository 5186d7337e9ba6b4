/* Pods, and the templates that they are made from. */
#include <stdlib.h>

#include "api/template_text.h"
#include "core/types/keys.h"
#include "test_api_objects.h"

#define CHIPS(count) "'resources':{'limits':{'google.com/tpu':" count "}}"
#define ONE_CONTAINER "'containers':[{'name':'c'}]"
#define ENDED(name, code, rest) "{'name':'" name "','state':{'terminated':{'exitCode':" #code rest "}}}"
#define AT(seconds) ",'finishedAt':'1970-01-01T00:00:0" #seconds "Z'"

static const struct pod *worker(const char *metadata, const char *status)
{
    return decode_text(KIND_POD,
                       TEXT("{'metadata':{'name':'p','labels':{'" LABEL_JOB_UID "':'u','" LABEL_JOB_INDEX
                            "':'1'}%s},'spec':{'nodeName':'n','initContainers':[{'name':'init'},{'name':'"
                            "side','restartPolicy':'Always'}]},'status':{%s}}",
                            metadata, status));
}

START_TEST(only_pods_with_chips_or_our_labels_are_kept)
{
    ck_assert_ptr_null(decode_fields(KIND_POD, "'spec':{" ONE_CONTAINER "}"));
    ck_assert_ptr_null(decode_fields(KIND_POD, "'spec':{'containers':[{" CHIPS("'0'") "}]}"));
    ck_assert_ptr_nonnull(decode_fields(KIND_POD, "'spec':{'initContainers':[{" CHIPS("'4'") "}]}"));
    const struct pod *pod =
        decode_fields(KIND_POD, "'spec':{'containers':[{},{" CHIPS("'4'") "}]},'status':{'phase':'Unknown'}");
    ck_assert(pod->wants_chips && !pod->node && pod->slice_index == UNSET && pod->phase == POD_RUNNING);

    pod = worker(",'deletionGracePeriodSeconds':30",
                 "'phase':'Running','conditions':[{'type':'Ready','status':'True'}]");
    ck_assert(!pod->wants_chips && pod->ready && pod->slice_index == 1 && pod->grace_ms == 30000);
    ck_assert(str_eq(pod->node, "n") && !pod->disruption && !pod->obstacle && !pod->failures.len);
}
END_TEST

START_TEST(failures_leave_out_sidecars)
{
    // clang-format off
    const struct pod *pod = worker("", "'phase':'Running','initContainerStatuses':["
        ENDED("init", 2, AT(1) ",'reason':'Error'") "," ENDED("side", 143, AT(9)) "],'containerStatuses':["
        ENDED("gke-gcsfuse-sidecar", 1, AT(9)) "," ENDED("fine", 0, AT(5)) ","
        ENDED("main", 137, AT(3) ",'reason':'OOMKilled','message':'a\\u001b[0m\\nb'") "]");
    // clang-format on
    const struct failure *failures = pod->failures.at;
    ck_assert_uint_eq(pod->failures.len, 2);
    ck_assert(str_eq(failures[0].container, "init") && failures[0].exit_code == 2 && !failures[0].message);
    ck_assert(failures[1].exit_code == 137 && failures[1].finished_ms == 3000 && pod->finished_ms == 5000);
    ck_assert_str_eq(failures[1].message, "OOMKilled: a [0m b");

    pod = worker(
        "", TEXT("'containerStatuses':[" ENDED("main", 1, ",'message':'%s'") "]", mock_repeat("x", 4096)));
    ck_assert_uint_eq(strlen(pod->failures.at[0].message), 1024);
}
END_TEST

START_TEST(a_container_that_never_ran_did_not_fail_before_its_deletion)
{
    const struct pod *pod = worker(",'deletionTimestamp':'1970-01-01T00:00:08Z'",
                                   "'containerStatuses':[" ENDED("main", 137, ",'finishedAt':null") "]");
    ck_assert_int_eq(pod->failures.at[0].finished_ms, 8000);
}
END_TEST

#define FAILED(reason, message) "'phase':'Failed','reason':'" reason "','message':'" message "'"
#define WAITING(reason) "{'state':{'waiting':{'reason':'" reason "','message':'m'}}}"
static const struct {
    const char *status, *disruption, *obstacle;
} fates[] = {
    {"'conditions':[{'type':'DisruptionTarget','status':'True','reason':'New','message':'m'}]", "New: m",
     NULL},
    {"'conditions':[{'type':'DisruptionTarget','status':'True'}]", "DisruptionTarget", NULL},
    {"'conditions':[{'type':'DisruptionTarget','status':'False','reason':'Old'}]", NULL, NULL},
    {FAILED("Terminated", "m"), "Terminated: m", "Terminated: m"},
    {FAILED("OutOfcpu", ""), "OutOfcpu", "OutOfcpu"},
    {FAILED("New", "Pod was rejected"), "New: Pod was rejected", "New: Pod was rejected"},
    {FAILED("Evicted", "low on memory"), "Evicted: low on memory", "Evicted: low on memory"},
    {FAILED("Evicted", "usage exceeds the limit"), NULL, "Evicted: usage exceeds the limit"},
    {FAILED("DeadlineExceeded", "m"), NULL, "DeadlineExceeded: m"},
    {"'phase':'Running','reason':'NodeLost'", NULL, NULL},
    {"'conditions':[{'type':'PodScheduled','status':'False','message':'0/4 nodes'}]", NULL, "0/4 nodes"},
    {"'containerStatuses':[" WAITING("ContainerCreating") "," WAITING("ErrImagePull") "]", NULL,
     "ErrImagePull: m"},
    {"'containerStatuses':[" WAITING("PodInitializing") "]", NULL, NULL},
};

START_TEST(disruptions_differ_from_obstacles)
{
    const struct pod *pod = worker("", fates[_i].status);
    ck_assert_pstr_eq(pod->disruption, fates[_i].disruption);
    ck_assert_pstr_eq(pod->obstacle, fates[_i].obstacle);
}
END_TEST

#define LOW(rest) "The node was low on resource: memory. Threshold quantity: 100Mi, available: 40Mi. " rest
#define USING(amount, request)                                                                               \
    "Container c was using " amount ", request is " request ", has larger consumption of memory. "
static const struct {
    const char *message;
    bool is_own;
} evictions[] = {
    {LOW(""), false},
    {LOW(USING("24Ki", "0")), false},
    {LOW(USING("1030Mi", "1Gi")), false},
    {LOW(USING("190Gi", "0")), true},
    {LOW(USING("40Mi", "0") USING("40Mi", "0")), true},
    {"The node was low on resource: ephemeral-storage. " USING("90Gi", "1Gi"), true},
    {"The node had condition: [DiskPressure]. ", false},
    {"Pod ephemeral local storage usage exceeds the total limit of containers 1Gi. ", true},
};

START_TEST(an_eviction_is_the_pods_own_if_its_use_made_the_shortage)
{
    const char *message = evictions[_i].message;
    const char *statuses[] = {TEXT(FAILED("Evicted", "%s"), message),
                              TEXT("'conditions':[{'type':'DisruptionTarget','status':'True','reason':'"
                                   "TerminationByKubelet','message':'%s'}]",
                                   message)};
    for (size_t i = 0; i < ARRAY_LEN(statuses); i++) {
        const struct pod *pod = worker("", statuses[i]);
        ck_assert_int_eq(pod->overuse != NULL, evictions[_i].is_own);
        ck_assert_int_eq(pod->disruption == NULL, evictions[_i].is_own);
    }
}
END_TEST

static const struct template *template_of(const char *template)
{
    const struct tpu_job *job =
        decode_fields(KIND_JOB, TEXT("'spec':{'slices':1,'replicatedJobName':'s','template':%s}", template));
    ck_assert_ptr_null(job->object.invalid);
    return &job->template;
}

static void assert_kept_whole(const struct template *template, const char *text)
{
    char *kept = json_finish(template_parse(template));
    ck_assert_str_eq(kept, mock_json(text));
    free(kept);
}

#define SPEC(fields) "{'spec':{" ONE_CONTAINER "," fields "}}"
#define TERMS(terms)                                                                                         \
    "'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':"     \
    "[" terms "]}}}"

START_TEST(a_templates_demands_are_read)
{
    const struct template *template = template_of(
        SPEC("'restartPolicy':'Never','priorityClassName':'p','nodeSelector':{'" LABEL_TOPOLOGY
             "':'2x2'},'tolerations':[{'key':'k','value':'v'}],'terminationGracePeriodSeconds':0," TERMS(
                 "{'matchExpressions':[{'key':'a','operator':'Gt','values':['1']}]},{'matchFields':[{}]}")));
    ck_assert_pstr_eq(template->problem, NULL);
    ck_assert(str_eq(template->priority_class, "p") && template->grace_ms == 0 && template->chips == 0);
    ck_assert_str_eq(template->node_selector.at[0].key, LABEL_TOPOLOGY);
    ck_assert(str_eq(template->tolerations.at[0].value, "v") &&
              template->tolerations.at[0].effect == EFFECT_ANY);
    ck_assert(template->node_terms.at[0].labels.at[0].op == OP_GT &&
              template->node_terms.at[1].fields.len == 1);

    const char *text = "{'spec':{'containers':[{" CHIPS("2") "},{" CHIPS("'2'") "}],'novel':[null]}}";
    template = template_of(text);
    ck_assert(template->chips == 4 && template->grace_ms == 30000);
    assert_kept_whole(template, text);
}
END_TEST

static const char *sweep_template(const char *argument, const char *cpu)
{
    return TEXT("{'metadata':{'labels':{'run':'%s'}},'spec':{'containers':[{'image':'i','args':['','%s',1],"
                "'env':[{'name':'A','value':'\\n\u00e9'}],'resources':{'requests':{'cpu':'%s'}}}]}}",
                cpu, argument, cpu);
}

START_TEST(a_sweep_shares_its_template_and_each_job_gets_its_own_back)
{
    const char *texts[] = {sweep_template("--rate=1", "1"), sweep_template("", "2500m")};
    const struct template *first = template_of(texts[0]), *second = template_of(texts[1]);
    ck_assert_ptr_eq(first->text, second->text);
    assert_kept_whole(first, texts[0]);
    assert_kept_whole(second, texts[1]);
}
END_TEST

#define CPU(amount) "'resources':{'requests':{'cpu':" #amount "}}"
#define SIDECAR(amount) "{'restartPolicy':'Always'," CPU(amount) "}"
static const struct {
    const char *spec;
    int64_t cpu_milli;
} sums[] = {
    {"'containers':[{" CPU(1) "},{" CPU(0.5) "},{}]", 1500},
    {"'containers':[{'resources':{'limits':{'cpu':'2'}}},{'resources':{'limits':{'cpu':9},'requests':{'cpu':"
     "0}}}]",
     2000},
    {"'initContainers':[{" CPU(3) "},{" CPU(2) "}],'containers':[{" CPU(1) "}]", 3000},
    {"'initContainers':[" SIDECAR(1) ",{" CPU(3) "}],'containers':[{" CPU(1) "}]", 4000},
    {"'initContainers':[{" CPU(3) "}," SIDECAR(1) "],'containers':[{" CPU(1) "}]", 3000},
    {"'initContainers':[" SIDECAR(2) "],'containers':[{" CPU(1) "}]", 3000},
    {CPU(5) ",'containers':[{" CPU(1) "}],'overhead':{'cpu':'100m'}", 5100},
    {"'resources':{'limits':{'cpu':5}},'containers':[{}]", 5000},
    {"'resources':{'limits':{'cpu':5}},'containers':[{" CPU(1) "}]", 1000},
    {"'containers':[{" CPU(1e18) "},{" CPU(1e18) "}]", INT64_MAX},
};

START_TEST(requests_are_summed_as_the_scheduler_does)
{
    const struct template *template = template_of(TEXT("{'spec':{%s}}", sums[_i].spec));
    ck_assert_pstr_eq(template->problem, NULL);
    ck_assert_int_eq(template->cpu_milli, sums[_i].cpu_milli);
    ck_assert_int_eq(template->memory_milli, 0);
}
END_TEST

static const struct {
    const char *template, *problem;
} problems[] = {
    {"{" ONE_CONTAINER "}", "spec.template.spec.containers must list"},
    {"{'spec':{'containers':{}}}", "spec.template.spec.containers must be a list"},
    {"{'spec':{'containers':['c']}}", "spec.template.spec.containers[0] must be a map"},
    {"{'spec':{'containers':[{},{'env':{}}]}}", "spec.template.spec.containers[1].env must be a list"},
    {SPEC("'nodeName':'n'"), "spec.template.spec.nodeName must be left out"},
    {SPEC("'hostname':'n'"), "spec.template.spec.hostname must be left out"},
    {SPEC("'subdomain':'n'"), "spec.template.spec.subdomain must be left out"},
    {SPEC("'restartPolicy':'OnFailure'"), "spec.template.spec.restartPolicy must be Never"},
    {SPEC("'nodeSelector':{'" LABEL_STATE "':'free'}"), "spec.template.spec.nodeSelector: " LABEL_STATE},
    {SPEC("'nodeSelector':{'" LABEL_PIN "':'x'}"), "spec.template.spec.nodeSelector: " LABEL_PIN},
    {SPEC("'nodeSelector':{'spot':true}"), "spec.template.spec.nodeSelector[spot] must be a string"},
    {SPEC(TERMS("{},{'matchExpressions':[{'key':'" LABEL_CLAIM "'}]}")),
     "nodeSelectorTerms[1].matchExpressions: " LABEL_CLAIM},
    {SPEC(TERMS("{'matchFields':[{'operator':'Is'}]}")), "[0].matchFields[0].operator has the unknown value"},
    {SPEC("'tolerations':[{'effect':'None'}]"), "spec.template.spec.tolerations[0].effect"},
    {"{'metadata':{'labels':{'" LABEL_JOB "':'x'}},'spec':{" ONE_CONTAINER "}}",
     "spec.template.metadata.labels: " LABEL_JOB},
    {SPEC("'initContainers':[{'resources':{'limits':{'memory':'16GB'}}}]"),
     "spec.template.spec.initContainers[0].resources.limits[memory]: \"16GB\" is no quantity"},
    {"{'spec':{'containers':[{" CHIPS("'500m'") "}]}}", "google.com/tpu must be the whole number"},
    {"{'spec':{'containers':[{" CHIPS("0") "}]}}", "google.com/tpu is 0"},
};

START_TEST(a_problem_names_its_field)
{
    ASSERT_CONTAINS(template_of(problems[_i].template)->problem, problems[_i].problem);
}
END_TEST

START_TEST(the_size_of_a_template_is_limited)
{
    size_t room = MOST_TEMPLATE_BYTES - strlen(SPEC("'x':''"));
    ck_assert_ptr_null(template_of(TEXT(SPEC("'x':'%s'"), mock_repeat("x", room)))->problem);
    ASSERT_CONTAINS(template_of(TEXT(SPEC("'x':'%s'"), mock_repeat("x", room + 1)))->problem,
                    "spec.template has 262145 bytes, and the limit is 262144");
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, decoded_free);
    tcase_add_test(tests, only_pods_with_chips_or_our_labels_are_kept);
    tcase_add_test(tests, failures_leave_out_sidecars);
    tcase_add_test(tests, a_container_that_never_ran_did_not_fail_before_its_deletion);
    ADD_TABLE_TEST(tests, disruptions_differ_from_obstacles, fates);
    ADD_TABLE_TEST(tests, an_eviction_is_the_pods_own_if_its_use_made_the_shortage, evictions);
    tcase_add_test(tests, a_templates_demands_are_read);
    tcase_add_test(tests, a_sweep_shares_its_template_and_each_job_gets_its_own_back);
    ADD_TABLE_TEST(tests, requests_are_summed_as_the_scheduler_does, sums);
    ADD_TABLE_TEST(tests, a_problem_names_its_field, problems);
    tcase_add_test(tests, the_size_of_a_template_is_limited);
}
