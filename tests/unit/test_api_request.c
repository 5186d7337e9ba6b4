/* Writes as requests. After a deliberate change, run this from the repository's root with UPDATE_GOLDEN=1 and
 * read the difference. tests/e2e/test_crds.py sends the golden statuses and JobSets to a real server. */
#include <stdio.h>
#include <stdlib.h>

#include "api/kinds.h"
#include "api/request.h"
#include "core/types/keys.h"
#include "core/types/source.h"
#include "test_api_objects.h"
#include "util/file.h"

#define NOW_MS INT64_C(1800000000123)
#define TARGET(of_kind) .kind = (of_kind), .name = "a", .uid = "uid-a", .version = "7"

static struct api_settings settings = {
    .progress_url = "http://gate:8080", .token_key = "key", .placeholder_image = "pause"};

static struct api_request render(struct write write)
{
    return api_render(unit_arena, &settings, &write, NOW_MS);
}

static void assert_request(struct write write, const char *line, const char *body)
{
    struct api_request request = render(write);
    ck_assert_str_eq(TEXT("%s %s", request.method, request.path), line);
    ck_assert_pstr_eq(request.body, body ? mock_json(body) : NULL);
    ck_assert_pstr_eq(request.content_type,
                      str_starts(line, "PATCH") ? "application/merge-patch+json" : NULL);
}

static void assert_golden(const char *name, struct write write)
{
    struct api_request request = render(write);
    cJSON *json = JSON_OBJECT({"method", json_string(request.method)}, {"path", json_string(request.path)},
                              {"body", json_parse(request.body, strlen(request.body))});
    const char *path = TEXT("tests/unit/golden/%s.json", name),
               *actual = TEXT("%s\n", mock_keep(cJSON_Print(json)));
    cJSON_Delete(json);
    FILE *file = getenv("UPDATE_GOLDEN") ? fopen(path, "w") : NULL;
    if (file) {
        fputs(actual, file);
        fclose(file);
    }
    struct buf golden = {0};
    ck_assert_int_eq(file_read(path, 1000000, &golden), 0);
    ck_assert_msg(str_eq(buf_text(&golden), actual), "the request differs from %s", path);
    buf_fini(&golden);
}

/* Gives every field of a layout a value of its own, so that a new field shows in the golden file. */
static void fill(const struct layout *layout, char *value, int64_t *counter)
{
    for (const struct field *field = layout->fields; field < layout->fields + layout->count; field++) {
        void *slot = value + field->offset;
        int64_t number = ++*counter;
        if (field->type == FIELD_TEXT) {
            *(const char **)slot = str_or(field->path, "item");
        } else if (field->type == FIELD_FLAG) {
            *(bool *)slot = true;
        } else if (field->type == FIELD_ENUM) {
            memcpy(slot, &(int){(int)field->name_count - 1}, sizeof(int));
        } else if (field->type == FIELD_LIST) {
            char *item = arena_alloc(unit_arena, 1, field->items->size);
            fill(field->items, item, counter);
            memcpy(slot, &(struct any_list){item, 1}, sizeof(struct any_list));
        } else {
            *(int64_t *)slot = field->type == FIELD_TIME ? NOW_MS + number * 1000 : number * 1000003;
        }
    }
}

static const struct {
    const char *name;
    enum kind kind;
    const struct layout *layout;
} statuses[] = {
    {"status_job", KIND_JOB, &record_layout},
    {"status_queue", KIND_QUEUE, &quota_status_layout},
    {"status_cohort", KIND_COHORT, &quota_status_layout},
    {"status_flavor", KIND_FLAVOR, &flavor_status_layout},
    {"status_slice", KIND_SLICE, &slice_status_layout},
};

START_TEST(a_full_status_reads_back_as_it_was_written)
{
    const struct layout *layout = statuses[_i].layout;
    char *status = arena_alloc(unit_arena, 1, layout->size);
    fill(layout, status, &(int64_t){0});
    struct write write = {
        .type = WRITE_STATUS, TARGET(statuses[_i].kind), .status = status, .layout = layout};
    write.namespace = write.kind == KIND_JOB ? "ml" : NULL;
    assert_golden(statuses[_i].name, write);
    ck_assert(object_has_status(decode_text(write.kind, render(write).body), status));
}
END_TEST

static const struct tpu_job *job_with(const char *spec)
{
    return decode_text(KIND_JOB,
                       TEXT("{'metadata':{'name':'llama','namespace':'ml','uid':'uid-1','labels':{'team':'a'}"
                            ",'annotations':{'note':'n'}},'spec':{'replicatedJobName':'slice',%s}}",
                            spec));
}

#define PLAIN_SPEC "'slices':1,'template':{'spec':{'containers':[{'name':'train','image':'i'}]}}"

static struct launch two_slices(void)
{
    const struct tpu_job *job = job_with(
        "'slices':2,'checkpoint':{'dir':'gs://b/llama'},'template':{'metadata':{'creationTimestamp':null,"
        "'labels':{'app':'x'}},'spec':{'nodeSelector':{'zone':'z'},"
        "'tolerations':[{'operator':'Exists','key':'google.com/tpu','effect':'NoSchedule'}],"
        "'containers':[{'name':'train','image':'i','resources':{'requests':{'cpu':0.5}},"
        "'env':[{'name':'OUT','value':'$(SLICEGATE_CHECKPOINT_DIR)/out'}]}]}}");
    return (struct launch){
        .job = job,
        .jobset_name = "llama",
        .pinned = true,
        .attempt = 3,
        .slices = 2,
        .hosts = 4,
        .chips = 4,
        .claim = "ml_llama_0_3",
        .accelerator_label = "tpu-v5-lite-podslice",
        .topology = "4x4",
        .capacity = CAPACITY_SPOT,
        .previous_cause = CAUSE_SLICE_LOST,
        .resume_from = "gs://b/llama/100",
        .flavor = decode_fields(KIND_FLAVOR, "'spec':{'tolerations':[{'key':'team','value':'a'}]}"),
    };
}

START_TEST(a_sub_slice_with_a_head_is_golden)
{
    struct launch launch = two_slices();
    launch.job = job_with(
        PLAIN_SPEC
        ",'companions':[{'name':'board','template':{'spec':{'containers':[{'name':'b'}]}}},{'name':'head','"
        "pods':2,'leader':true,'startFirst':true,'template':{'spec':{'containers':[{'name':'h'}]}}}]");
    launch.slices = 1;
    launch.parent_topology = "8x8";
    launch.subslice_label = LABEL_SUBSLICE_PREFIX "4x4-id";
    struct write write = {.type = WRITE_CREATE_JOBSET, .kind = KIND_JOBSET, .launch = &launch};
    assert_golden("jobset_sub_slice_with_head", write);
    text_list paths = render(write).template_paths;
    ck_assert_str_eq(TEXT("%s %s %s", paths.at[0], paths.at[1], paths.at[2]),
                     "spec.companions[1].template spec.template spec.companions[0].template");
}
END_TEST

START_TEST(capacity_requests_are_golden)
{
    struct launch launch = two_slices();
    launch.flavor =
        decode_fields(KIND_FLAVOR, "'spec':{'nodeLabels':{'tier':'b'},'provisioning':{'className':'queued','"
                                   "parameters':{'maxRunDurationSeconds':'1','p':'v'}}}");
    struct capacity_request capacity = {&launch, 2,      "llama-2-0", "zone-a", {(const char *[]){"old"}, 1},
                                        "5e7",   3600500};
    struct write write = {.type = WRITE_REQUEST_CAPACITY,
                          .namespace = "ml",
                          .name = capacity.request,
                          .capacity_request = &capacity};
    write.kind = KIND_REQUEST;
    assert_golden("capacity_request", write);
    write.kind = KIND_POD_TEMPLATE;
    assert_golden("capacity_template", write);
    write.kind = KIND_POD;
    capacity.request = NULL;
    assert_golden("capacity_placeholder", write);
}
END_TEST

START_TEST(jobsets_and_their_samples_are_golden)
{
    struct launch launch = two_slices();
    settings.tpu_env = true;
    assert_golden("jobset_two_slices",
                  (struct write){.type = WRITE_CREATE_JOBSET, .kind = KIND_JOBSET, .launch = &launch});
    ck_assert_str_eq(
        render((struct write){.type = WRITE_DRY_RUN, .kind = KIND_JOBSET, .launch = &launch}).path,
        "/apis/jobset.x-k8s.io/v1alpha2/namespaces/ml/"
        "jobsets?dryRun=All&fieldValidation=Strict&" FIELD_MANAGER);
    settings.tpu_env = false;
    assert_golden("sample_job",
                  (struct write){.type = WRITE_DRY_RUN, .kind = KIND_BATCH_JOB, .launch = &launch});
    assert_golden("sample_pod", (struct write){.type = WRITE_DRY_RUN, .kind = KIND_POD, .launch = &launch});

    launch = (struct launch){.job = job_with(PLAIN_SPEC),
                             .jobset_name = "ll-0123abcd",
                             .attempt = 1,
                             .slices = 1,
                             .hosts = 1,
                             .chips = 1,
                             .claim = "ml_llama_0_1",
                             .accelerator_label = "tpu-v6e-slice",
                             .topology = "1x1"};
    assert_golden("jobset_one_host_unpinned",
                  (struct write){.type = WRITE_CREATE_JOBSET, .kind = KIND_JOBSET, .launch = &launch});
}
END_TEST

static const char *pod_of(const struct launch *launch, const char *path, int index)
{
    const char *body = render((struct write){.type = WRITE_DRY_RUN, .kind = KIND_POD, .launch = launch}).body;
    cJSON *pod = json_parse(body, strlen(body));
    const char *text =
        mock_print(index < 0 ? json_at(pod, path) : cJSON_GetArrayItem(json_at(pod, path), index));
    cJSON_Delete(pod);
    return text;
}

START_TEST(the_template_is_only_added_to)
{
    struct launch launch = two_slices();
    launch.job =
        job_with("'slices':2,'template':{'spec':{'nodeSelector':{'" LABEL_TOPOLOGY
                 "':'theirs'},'initContainers':[{}],'containers':[{},{'resources':{'limits':{'google.com/"
                 "tpu':4}},'env':[{'name':'TPU_WORKER_ID','value':'9'},{'name':'SLICEGATE_SLICE_INDEX','"
                 "value':'1'}]}]}}");
    settings.tpu_env = true;
    ASSERT_CONTAINS(pod_of(&launch, "spec.nodeSelector", -1), "\"theirs\"");
    ASSERT_CONTAINS(pod_of(&launch, "spec.initContainers", 0), "SLICEGATE_CHECKPOINT_DIR");
    const char *helper = pod_of(&launch, "spec.containers", 0),
               *worker = pod_of(&launch, "spec.containers", 1);
    ck_assert(str_contains(helper, "SLICEGATE_JOB") && !str_contains(helper, "TPU_WORKER") &&
              !str_contains(helper, RESOURCE_TPU));
    const char *theirs =
        strstr(worker, mock_json("{'name':'TPU_WORKER_ID','value':'9'},{'name':'SLICEGATE_SLICE_INDEX','"
                                 "value':'1'},{'name':'TPU_WORKER_HOSTNAMES'"));
    ck_assert(theirs && strstr(worker, "TPU_WORKER_ID") > theirs &&
              strstr(worker, "SLICEGATE_SLICE_INDEX") > theirs);
}
END_TEST

START_TEST(values_reach_the_worker_unexpanded)
{
    struct launch launch = two_slices();
    launch.resume_from = "$(SLICEGATE_TOKEN) $$ $$(x) $HOME $";
    ASSERT_CONTAINS(pod_of(&launch, "spec.containers", 0), "\"$$(SLICEGATE_TOKEN) $$$ $$$$(x) $HOME $\"");
}
END_TEST

START_TEST(node_patches_keep_what_is_not_ours)
{
    static const struct taint other = {"k", "v", EFFECT_NO_EXECUTE, "then"};
    struct node node = {.taints = {&other, 1}};
    struct managed_labels claimed = {"claimed", "c", "p", false, GUARD_OURS, 0};
    struct write write = {.type = WRITE_NODE_LABELS, TARGET(KIND_NODE), .managed = claimed, .node = &node};
    assert_golden("node_claim", write);
    ck_assert_str_eq(render(write).content_type, "application/strategic-merge-patch+json");
    node.managed = claimed;
    node.managed.tainted = true;
    write.managed = (struct managed_labels){.state = "quarantined", .quarantined_until_ms = NOW_MS};
    assert_golden("node_release", write);

    node.managed.guard = GUARD_THEIRS;
    ck_assert(!str_contains(render(write).body, ANNOTATION_NO_SCALE_DOWN));
    write.managed = node.managed;
    ck_assert(!str_contains(render(write).body, ANNOTATION_NO_SCALE_DOWN) &&
              !str_contains(render(write).body, "taints"));
}
END_TEST

#define UNCHECKED "?fieldValidation=Ignore"
#define JOB_PATH "/apis/slicegate.dev/v1alpha1/namespaces/ml/tpuslicejobs/a"
#define POD_PATH "/api/v1/namespaces/ml/pods"
START_TEST(small_writes_carry_their_guards)
{
    static const char *const others[] = {"x/y"};
    struct write write = {.type = WRITE_FINALIZER,
                          TARGET(KIND_JOB),
                          .namespace = "ml",
                          .add_finalizer = true,
                          .other_finalizers = {others, 1}};
    assert_request(write, "PATCH " JOB_PATH UNCHECKED,
                   "{'metadata':{'finalizers':['x/y','" FINALIZER "'],'resourceVersion':'7'}}");
    write.add_finalizer = false;
    write.other_finalizers.len = 0;
    assert_request(write, "PATCH " JOB_PATH UNCHECKED,
                   "{'metadata':{'finalizers':[],'resourceVersion':'7'}}");

    struct record record = {.phase = PHASE_RUNNING,
                            .progress = {.attempt = 2, .step = 0, .checkpoint_step = UNSET}};
    assert_golden(
        "progress",
        (struct write){.type = WRITE_PROGRESS, TARGET(KIND_JOB), .namespace = "ml", .status = &record});

    write = (struct write){.type = WRITE_DELETE, TARGET(KIND_POD), .namespace = "ml"};
    assert_request(write, "DELETE " POD_PATH "/a",
                   "{'propagationPolicy':'Background','preconditions':{'uid':'uid-a'}}");
    write.force = true;
    ASSERT_CONTAINS(render(write).body, "\"gracePeriodSeconds\":0");

    write = (struct write){
        .type = WRITE_KEEP_POD, TARGET(KIND_POD), .namespace = "ml", .owner = job_with(PLAIN_SPEC)};
    assert_golden("keep_pod", write);
    ck_assert_str_eq(render(write).content_type, "application/strategic-merge-patch+json");
    write.type = WRITE_COUNT_PODS;
    assert_request(write, "GET " POD_PATH "?labelSelector=slicegate.dev/job-uid%3Duid-1", NULL);

    assert_request((struct write){.type = WRITE_CREATE_SLICE, .kind = KIND_SLICE, .name = "a"},
                   "POST /apis/slicegate.dev/v1alpha1/tpuslices",
                   "{'apiVersion':'slicegate.dev/v1alpha1','kind':'TpuSlice','metadata':{'name':'a'}}");
    assert_request((struct write){.type = WRITE_READ, .kind = KIND_NODE, .name = "n.a-1"},
                   "GET /api/v1/nodes/n.a-1", NULL);
    assert_request((struct write){.type = WRITE_READ, .kind = KIND_NODE, .name = "../x?y"},
                   "GET /api/v1/nodes/%2E%2E%2Fx%3Fy", NULL);
}
END_TEST

START_TEST(only_a_gated_pod_is_untracked_under_its_version)
{
    struct pod pod = {.object.kind = KIND_POD};
    struct write write = {.type = WRITE_UNTRACK,
                          TARGET(KIND_POD),
                          .namespace = "ml",
                          .source = &(struct source_write){.object = &pod.object}};
    ck_assert(!str_contains(render(write).body, "resourceVersion"));
    pod.source = &(struct source){0};
    ck_assert(str_contains(render(write).body, "resourceVersion"));
}
END_TEST

START_TEST(events_and_usage_say_whom_they_are_about)
{
    struct write write = {
        .type = WRITE_EVENT, .id = 5, TARGET(KIND_SLICE), .event = {true, "Quarantined", "lost\nthrice"}};
    assert_golden("event", write);
    write.namespace = "ml";
    ck_assert_str_eq(render(write).path, "/api/v1/namespaces/ml/events");

    struct attempt attempt = {.number = 2, .cause = CAUSE_CRASHED, .message = "m"};
    write = (struct write){.type = WRITE_USAGE,
                           TARGET(KIND_JOB),
                           .namespace = "ml",
                           .usage = {&attempt, "q", "f", "v5e", "4x4", 16, 1500, 250000}};
    ck_assert_str_eq(mock_keep(json_finish(api_usage_record(&write))),
                     mock_json("{'namespace':'ml','job':'a','uid':'uid-a','queue':'q','flavor':'f','"
                               "accelerator':'v5e','topology':'4x4','chips':16,'chipSeconds':1.5,'cost':0.25,"
                               "'attempt':2,'cause':'Crashed','detail':'m'}"));
    write.usage.cost_micros = UNSET;
    ck_assert(!str_contains(mock_keep(json_finish(api_usage_record(&write))), "cost"));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, decoded_free);
    ADD_TABLE_TEST(tests, a_full_status_reads_back_as_it_was_written, statuses);
    tcase_add_test(tests, jobsets_and_their_samples_are_golden);
    tcase_add_test(tests, a_sub_slice_with_a_head_is_golden);
    tcase_add_test(tests, capacity_requests_are_golden);
    tcase_add_test(tests, the_template_is_only_added_to);
    tcase_add_test(tests, values_reach_the_worker_unexpanded);
    tcase_add_test(tests, node_patches_keep_what_is_not_ours);
    tcase_add_test(tests, small_writes_carry_their_guards);
    tcase_add_test(tests, only_a_gated_pod_is_untracked_under_its_version);
    tcase_add_test(tests, events_and_usage_say_whom_they_are_about);
}
