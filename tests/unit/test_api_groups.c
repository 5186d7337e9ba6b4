/* LeaderWorkerSets and Ray's objects, their pods, and what limits a server's moves. */
#include "core/types/keys.h"
#include "core/types/source.h"
#include "test_api_objects.h"
#include "unit.h"
#include "util/str.h"

#define SPEC(topology, more)                                                                                 \
    "'spec':{'nodeSelector':{'" LABEL_ACCELERATOR "':'tpu-v5-lite-podslice','" LABEL_TOPOLOGY "':'" topology \
    "'},'containers':[{'name':'c','resources':{'limits':{'" RESOURCE_TPU "':4}}}]" more "}"
#define GATED SPEC("2x4", ",'schedulingGates':[{'name':'" GATE "'}]")
#define SIZE(pods) "'" LWS_PREFIX "size':'" pods "'"
#define TPU_LEADER ",'" LWS_PREFIX "leader-requests-tpus':'true'"
#define SUBGROUPS ",'" LWS_PREFIX "subgroup-size':'2'"

static const struct pod *pod_of(const char *owner_kind, const char *labels, const char *annotations)
{
    return decode_text(KIND_POD,
                       TEXT("{'metadata':{'name':'p','labels':{%s},'annotations':{%s},'ownerReferences':"
                            "[{'kind':'%s','name':'o','uid':'u','controller':true}]}," GATED "}",
                            labels, annotations, owner_kind));
}

static const struct {
    const char *worker, *annotations, *words;
    int64_t position;
} of_sets[] = {
    {"0", SIZE("2"), "'slices':1,", 0},
    {"1", SIZE("2") TPU_LEADER, "'slices':1,", 1},
    {"1", SIZE("3"), "'slices':1,", 0},
    {"3", SIZE("4") TPU_LEADER SUBGROUPS, "'slices':2,", 3},
    {"4", SIZE("5") SUBGROUPS, "'slices':2,", 3},
    {"0", SIZE("4"), "subGroupSize, 2", 0},
    {"0", SIZE("5") SUBGROUPS, "this asks for 5", 0},
    {"0", SIZE("many"), "subGroupSize, 2", 0},
    {"0", SIZE("4") SUBGROUPS ",'" LWS_PREFIX "exclusive-topology':'" LABEL_POOL "'", "exclusive-topology",
     0},
};

START_TEST(a_pod_of_a_set_tells_the_size_of_its_group)
{
    const char *labels =
        TEXT("'" LABEL_LWS_NAME "':'s','" LWS_PREFIX "group-index':'7','" LWS_PREFIX "worker-index':'%s'",
             of_sets[_i].worker);
    const struct pod *pod = pod_of("StatefulSet", labels, of_sets[_i].annotations);
    ck_assert_int_eq(pod->group->index, 7);
    ck_assert_int_eq(pod->group->position, of_sets[_i].position);
    ck_assert_ptr_null(pod->source->gang_name);
    ASSERT_CONTAINS(pod->source->request, mock_json(of_sets[_i].words));
}
END_TEST

START_TEST(labels_alone_make_no_group)
{
    const char *ray = "'ray.io/group':'g','ray.io/node-type':'worker'";
    const char *indexed = TEXT("%s,'ray.io/worker-group-replica-index':'1'", ray);
    ck_assert_int_eq(pod_of("RayCluster", indexed, "")->group->index, 1);
    ck_assert_ptr_null(pod_of("ReplicaSet", indexed, "")->group);
    ASSERT_CONTAINS(pod_of("RayCluster", ray, "")->source->request, "RayMultiHostIndexing");
}
END_TEST

#define GROUP(counts, topology) "{'groupName':'g'," counts ",'template':{" SPEC(topology, "") "}}"
#define AUTOSCALING ",'enableInTreeAutoscaling':true"

static const struct {
    const char *groups, *more, *words; /* NULL: no gang */
} of_ray_jobs[] = {
    {GROUP("'numOfHosts':2,'replicas':3,'minReplicas':1", "2x4"), "", "'slices':3,"},
    {GROUP("'numOfHosts':2,'replicas':3,'maxReplicas':2", "2x4"), "", "'slices':2,"},
    {GROUP("'numOfHosts':2,'replicas':3,'minReplicas':2", "2x4"), AUTOSCALING, "'slices':2,"},
    {GROUP("'numOfHosts':2,'replicas':3", "2x4"), AUTOSCALING, NULL},
    {GROUP("'replicas':3", "2x2") ",{'groupName':'cpu','replicas':9}", "", "'slices':3,"},
    {GROUP("'replicas':1", "2x4"), "", "set numOfHosts to 2"},
    {GROUP("'numOfHosts':2,'replicas':1", "2x2"), "", "set numOfHosts to 1"},
    {GROUP("'replicas':1", "2x2") "," GROUP("'numOfHosts':2,'replicas':1", "2x4"), "",
     "a RayJob can have only one shape"},
};

START_TEST(a_ray_job_asks_for_the_least_that_it_needs)
{
    const struct child *job =
        decode_text(KIND_RAY_JOB, TEXT("{'metadata':{'name':'a','labels':{'" LABEL_MANAGED
                                       "':'true'}},'spec':{'rayClusterSpec':{'workerGroupSpecs':[%s]%s}}}",
                                       of_ray_jobs[_i].groups, of_ray_jobs[_i].more));
    ck_assert_pstr_eq(job->source->gang_name, of_ray_jobs[_i].words ? "rayjob-a" : NULL);
    if (of_ray_jobs[_i].words)
        ASSERT_CONTAINS(job->source->request, mock_json(of_ray_jobs[_i].words));
}
END_TEST

static const struct {
    const char *status;
    int64_t desired;
} of_budgets[] = {
    {"'observedGeneration':2,'desiredHealthy':3", 3},
    {"'observedGeneration':1,'desiredHealthy':3", INT64_MAX},
    {"'observedGeneration':2,'conditions':[{'type':'DisruptionAllowed','reason':'SyncFailed'}]", INT64_MAX},
};

START_TEST(a_budget_that_is_not_worked_out_allows_nothing)
{
    const struct disruption_budget *budget = decode_text(
        KIND_BUDGET, TEXT("{'metadata':{'name':'b','generation':2},'spec':{'selector':{}},'status':{%s}}",
                          of_budgets[_i].status));
    ck_assert(!budget->selects_nothing);
    ck_assert_int_eq(budget->desired_healthy, of_budgets[_i].desired);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, decoded_free);
    ADD_TABLE_TEST(tests, a_pod_of_a_set_tells_the_size_of_its_group, of_sets);
    tcase_add_test(tests, labels_alone_make_no_group);
    ADD_TABLE_TEST(tests, a_ray_job_asks_for_the_least_that_it_needs, of_ray_jobs);
    ADD_TABLE_TEST(tests, a_budget_that_is_not_worked_out_allows_nothing, of_budgets);
}
