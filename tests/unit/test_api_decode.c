/* Objects other than pods and templates. */
#include "core/types/keys.h"
#include "core/types/match.h"
#include "test_api_objects.h"

#define JOB_SPEC "'accelerator':'v5e','slices':1,'replicatedJobName':'slice'"

START_TEST(identity_is_read_for_every_kind)
{
    const struct object *object = decode_text(
        (enum kind)_i,
        "{'metadata':{'name':'a','namespace':'ml','uid':'u','resourceVersion':'9007199254740993','generation'"
        ":3,'creationTimestamp':'1970-01-01T00:00:01Z','deletionTimestamp':'1970-01-01T00:00:02Z'}}");
    bool namespaced = _i == KIND_JOB || (_i >= KIND_POD && _i <= KIND_SERVICE) ||
                      (_i >= KIND_REQUEST && _i != KIND_GKE_SLICE);
    ck_assert_str_eq(object->key, namespaced ? "ml/a" : "a");
    ck_assert_str_eq(object->uid, "u");
    ck_assert_str_eq(object->version, "9007199254740993");
    ck_assert(object->generation == 3 && object->created_ms == 1000 && object->deleted_ms == 2000);
    ck_assert_ptr_null(decode_text((enum kind)_i, "{'metadata':{'name':7}}"));
}
END_TEST

START_TEST(a_job_is_read_whole)
{
    const struct tpu_job *job = decode_text(
        KIND_JOB,
        "{'metadata':{'name':'a','finalizers':['x/y','" FINALIZER "'],"
        "'labels':{'team':'ml','kueue.x-k8s.io/queue-name':'q'},"
        "'annotations':{'kubectl.kubernetes.io/last-applied-configuration':'{}','note':'n',"
        "'provreq.kueue.x-k8s.io/x':'1','" ANNOTATION_PINNED "':'true'}},"
        "'spec':{'accelerator':'v5e','topology':'4x4','slices':2,'queue':'q','flavors':['a','b'],"
        "'priorityClassName':'high','replicatedJobName':'w','suspend':true,'restartRequest':'r',"
        "'queueTimeoutSeconds':1,'maxRunSeconds':2,'ttlSecondsAfterFinished':0,'checkpoint':{'dir':'d'},"
        "'restart':{'maxRestarts':4,'startTimeoutSeconds':5,'progressTimeoutSeconds':6,"
        "'firstProgressTimeoutSeconds':7,"
        "'fatalExitCodes':{'operator':'NotIn','values':[42,43],'containerName':'c'}}},"
        "'status':{'phase':'Running','attempt':3}}");
    ck_assert_ptr_null(job->object.invalid);
    ck_assert(job->has_finalizer && job->other_finalizers.len == 1 &&
              str_eq(job->other_finalizers.at[0], "x/y"));
    ck_assert(job->labels.len == 1 && label_value(job->labels, "team"));
    ck_assert(job->annotations.len == 1 && label_value(job->annotations, "note"));
    ck_assert_str_eq(TEXT("%s %s %s %s %s %s %s %s", job->accelerator, job->topology, job->queue,
                          job->flavors.at[1], job->priority_class, job->replicated_job, job->restart_request,
                          job->checkpoint_dir),
                     "v5e 4x4 q b high w r d");
    ck_assert(job->slices == 2 && job->suspend && job->max_restarts == 4);
    ck_assert(job->queue_timeout_ms == 1000 && job->max_run_ms == 2000 && job->ttl_ms == 0);
    ck_assert(job->start_timeout_ms == 5000 && job->progress_timeout_ms == 6000 &&
              job->first_progress_timeout_ms == 7000);
    ck_assert(job->fatal_codes.not_in && job->fatal_codes.values.len == 2 &&
              job->fatal_codes.values.at[1] == 43);
    ck_assert_str_eq(job->fatal_codes.container, "c");
    ck_assert(job->status->phase == PHASE_RUNNING && job->status->attempt == 3);
}
END_TEST

START_TEST(what_a_job_leaves_out_is_unset)
{
    const struct tpu_job *job = decode_fields(
        KIND_JOB,
        "'spec':{" JOB_SPEC ",'topology':'','maxRunSeconds':1e15,'restart':{'progressTimeoutSeconds':6}}");
    struct record cleared;
    layout_clear(&record_layout, &cleared);
    ck_assert(layout_equal(&record_layout, job->status, &cleared));
    ck_assert(!job->object.invalid && !job->topology && !job->has_finalizer && job->ttl_ms == UNSET);
    ck_assert_int_eq(job->first_progress_timeout_ms, 6000);
    ck_assert_int_eq(job->max_run_ms, INT64_C(100) * 365 * 24 * 3600 * 1000);
}
END_TEST

START_TEST(a_malformed_job_keeps_its_record)
{
    const struct tpu_job *job = decode_fields(
        KIND_JOB, "'spec':{" JOB_SPEC ",'suspend':'yes'},'status':{'flavor':'v5e','slices':[{'name':'a'}]}");
    ck_assert_str_eq(job->object.invalid, "spec.suspend must be true or false");
    ck_assert_str_eq(job->status->slices.at[0].name, "a");
}
END_TEST

static const struct {
    enum kind kind;
    const char *fields, *invalid;
} malformed[] = {
    {KIND_JOB, "'spec':{}", "apply the CRDs"},
    {KIND_JOB, "'spec':{" JOB_SPEC ",'maxRunSeconds':-1}", "spec.maxRunSeconds must not be negative"},
    {KIND_JOB, "'spec':{" JOB_SPEC "},'status':{'phase':'Odd'}", "status.phase has the unknown value"},
    {KIND_QUEUE, "'spec':{'quotas':[{},{'nominalQuota':-1}]}", "spec.quotas[1].nominalQuota must be"},
    {KIND_QUEUE, "'spec':{'stopPolicy':'Halt'}", "spec.stopPolicy has the unknown value \"Halt\""},
    {KIND_COHORT, "'spec':{'weight':1e300}", "spec.weight must be"},
    {KIND_FLAVOR, "'spec':{'pricePerChipHour':'1,35'}", "spec.pricePerChipHour must be"},
    {KIND_FLAVOR, "'spec':{'availableUntil':'soon'}", "spec.availableUntil must be"},
    {KIND_NODE, "'status':{'allocatable':{'cpu':'many\\n'}}", "status.allocatable[cpu]: \"many\""},
    {KIND_NODE, "'spec':{'taints':[{'key':'a','effect':'Odd'}]}", "spec.taints[].effect"},
};

START_TEST(a_malformed_field_is_named)
{
    const struct object *object = decode_fields(malformed[_i].kind, malformed[_i].fields);
    ASSERT_CONTAINS(object->invalid, malformed[_i].invalid);
}
END_TEST

static uint64_t likeness_of(const char *container)
{
    const struct tpu_job *job =
        decode_fields(KIND_JOB, TEXT("'spec':{'template':{'spec':{'containers':[{%s}]}}}", container));
    return job->template.likeness;
}

START_TEST(templates_are_alike_unless_a_field_or_a_type_differs)
{
    uint64_t likeness = likeness_of("'image':'i','args':['a'],'resources':{'requests':{'cpu':'1'}}");
    ck_assert_uint_eq(likeness_of("'image':'i','args':['b','c'],'resources':{'requests':{'cpu':'2'}}"),
                      likeness);
    ck_assert_uint_ne(likeness_of("'image':'i','args':['a',1],'resources':{'requests':{'cpu':'1'}}"),
                      likeness);
    ck_assert_uint_ne(likeness_of("'image':'i','argz':['a'],'resources':{'requests':{'cpu':'1'}}"), likeness);
    ck_assert_uint_ne(likeness_of("'image':'j','args':['a'],'resources':{'requests':{'cpu':'1'}}"), likeness);
}
END_TEST

START_TEST(a_queue_is_read_whole)
{
    const struct tpu_queue *queue = decode_fields(
        KIND_QUEUE,
        "'spec':{'cohortName':'c','weight':0.5,'queueingStrategy':'BestEffortFIFO','stopPolicy':'"
        "HoldAndDrain',"
        "'namespaceSelector':{'matchLabels':{'a':'1'},'matchExpressions':[{'key':'b','operator':'"
        "DoesNotExist'}]},"
        "'quotas':[{'flavor':'v5e','nominalQuota':16,'borrowingLimit':0},{'flavor':'s','lendingLimit':4}],"
        "'preemption':{'withinQueue':'LowerOrNewerEqualPriority','reclaimWithinCohort':'Any',"
        "'borrowWithinCohort':{'policy':'LowerPriority','maxPriorityThreshold':-5}},"
        "'reserveAfterSeconds':1,'minRunSeconds':2,'holdSeconds':3},'status':{'pendingJobs':7}");
    const struct quota *quotas = queue->quotas.at;
    ck_assert(!queue->object.invalid && str_eq(queue->parent, "c") && queue->weight_milli == 500);
    ck_assert(queue->strategy == STRATEGY_BEST_EFFORT_FIFO && queue->stop_policy == STOP_HOLD_AND_DRAIN);
    ck_assert(quotas[0].nominal == 16 && quotas[0].borrowing_limit == 0 && quotas[0].lending_limit == UNSET);
    ck_assert(str_eq(quotas[1].flavor, "s") && quotas[1].borrowing_limit == UNSET &&
              quotas[1].lending_limit == 4);
    ck_assert(queue->within_queue == PREEMPT_LOWER_OR_NEWER && queue->reclaim == PREEMPT_ANY);
    ck_assert(queue->borrow_policy == PREEMPT_LOWER && queue->borrow_threshold == -5);
    ck_assert(queue->reserve_after_ms == 1000 && queue->min_run_ms == 2000 && queue->hold_ms == 3000);
    ck_assert_int_eq(queue->status.pending_jobs, 7);

    static const struct label labels[] = {{"a", "1"}, {"b", "2"}};
    for (size_t count = 0; count <= 2; count++)
        ck_assert(requirements_hold(queue->namespace_selector, (label_list){labels, count}) == (count == 1));

    queue = decode_fields(KIND_QUEUE, "'spec':{'namespaceSelector':{},'unlimited':true}");
    ck_assert(queue->unlimited && !queue->namespace_selector.len && queue->borrow_threshold == INT64_MAX);
    queue = decode_fields(KIND_COHORT, "'spec':{'parentName':'p','weight':2}");
    ck_assert(str_eq(queue->parent, "p") && queue->weight_milli == 2000);
}
END_TEST

START_TEST(flavors_and_slices_are_read)
{
    const struct tpu_flavor *flavor = decode_fields(
        KIND_FLAVOR,
        "'spec':{'capacity':'Flex','nodeLabels':{'a':'1'},'pricePerChipHour':'1.35','availableUntil':'1970-"
        "01-01T00:01:00Z','tolerations':[{'key':'k','operator':'Exists','effect':'NoExecute'}]}");
    ck_assert(flavor->capacity == CAPACITY_FLEX && flavor->node_labels.len == 1);
    ck_assert(flavor->price_micros == 1350000 && flavor->available_until_ms == 60000);
    ck_assert(flavor->tolerations.at[0].any_value && flavor->tolerations.at[0].effect == EFFECT_NO_EXECUTE);
    ASSERT_CONTAINS(flavor->tolerations_text, "[{\"key\":\"k\"");
    flavor = decode_fields(KIND_FLAVOR, "'spec':{}");
    ck_assert(flavor->price_micros == UNSET && flavor->status.slices == UNSET && !flavor->tolerations_text);

    const struct tpu_slice *slice =
        decode_fields(KIND_SLICE, "'spec':{'hold':'Hold'},'status':{'state':'held'}");
    ck_assert(slice->hold == STOP_HOLD && slice->status.state == STATE_HELD);
}
END_TEST

START_TEST(our_labels_on_a_node_are_kept_apart)
{
    const struct node *node = decode_text(
        KIND_NODE,
        "{'metadata':{'name':'n','labels':{'a':'1','" LABEL_STATE "':'claimed','" LABEL_CLAIM
        "':'c','" LABEL_PIN "':'p'},"
        "'annotations':{'" ANNOTATION_NO_SCALE_DOWN "':'true','" ANNOTATION_SCALE_DOWN_OWNER "':'another',"
        "'" ANNOTATION_QUARANTINE "':'1970-01-01T00:00:05Z','" ANNOTATION_EXPIRY
        "':'1970-01-01T01:00:06+01:00'}},"
        "'spec':{'unschedulable':true,'taints':[{'key':'" TAINT_PIN "','effect':'NoSchedule'},"
        "{'key':'t','value':'v','effect':'NoExecute','timeAdded':'then'}]},"
        "'status':{'nodeInfo':{'bootID':'b'},'capacity':{'google.com/tpu':'4'},"
        "'allocatable':{'google.com/tpu':'3','cpu':'1500m','memory':'1Ki'},'conditions':[{'type':'Other'},"
        "{'type':'Ready','status':'False','message':'x, node is shutting "
        "down','lastTransitionTime':'1970-01-01T00:00:07Z'}]}}");
    const struct managed_labels *managed = &node->managed;
    ck_assert(!node->object.invalid && node->labels.len == 1 && node->taints.len == 1);
    ck_assert_str_eq(TEXT("%s %s %s %s %s", managed->state, managed->claim, managed->pin, node->boot_id,
                          node->taints.at[0].added),
                     "claimed c p b then");
    ck_assert(managed->tainted && managed->guard == GUARD_THEIRS && managed->quarantined_until_ms == 5000);
    ck_assert(node->no_scale_down && node->cordoned && node->expires_ms == 6000);
    ck_assert(!node->ready && node->shutting_down && node->ready_changed_ms == 7000);
    ck_assert(node->chip_capacity == 4 && node->chips == 3 && node->cpu_milli == 1500 &&
              node->memory_milli == 1024000);

    node = decode_text(KIND_NODE, "{'metadata':{'name':'n','annotations':{'" ANNOTATION_EXPIRY
                                  "':'soon'}},'status':{'conditions':[{'type':'Ready','status':'True'}]}}");
    ck_assert(node->ready && !node->object.invalid && !node->expires_ms && !node->chips &&
              !node->managed.guard);
}
END_TEST

#define STARTED "'startTime':'2026-01-01T00:00:00Z',"
static const struct {
    const char *status;
    bool idle;
} batch_jobs[] = {
    {STARTED "'ready':0,'terminating':0,'uncountedTerminatedPods':{}", true},
    {"", false},
    {"'ready':0", true},
    {STARTED "'conditions':[{'type':'Suspended','status':'False'}]", true},
    {STARTED "'active':1", false},
    {STARTED "'succeeded':1", false},
    {STARTED "'failed':1", false},
    {STARTED "'terminating':1", false},
    {STARTED "'uncountedTerminatedPods':{'succeeded':['u']}", false},
    {STARTED "'uncountedTerminatedPods':{'failed':['u']}", false},
    {STARTED "'conditions':[{'type':'Suspended','status':'True'}]", false},
};

START_TEST(a_batch_job_is_idle_only_if_it_was_started_and_counts_nothing)
{
    const struct child *child = decode_fields(KIND_BATCH_JOB, TEXT("'status':{%s}", batch_jobs[_i].status));
    ck_assert(!child->object.invalid);
    ck_assert_int_eq(child->idle, batch_jobs[_i].idle);
}
END_TEST

static const struct {
    enum kind kind;
    int generation;
    const char *status;
    bool is_suspending;
} suspensions[] = {
    {KIND_JOBSET, 1, "", false},
    {KIND_JOBSET, 2, "", true},
    {KIND_BATCH_JOB, 3, "'conditions':[{'type':'Suspended','status':'False'}]", true},
    {KIND_BATCH_JOB, 3, "'conditions':[{'type':'Suspended','status':'True'}]", false},
    {KIND_RAY_JOB, 2, "'jobDeploymentStatus':'Suspending'", true},
    {KIND_RAY_JOB, 2, "'jobDeploymentStatus':'Suspended'", false},
};

START_TEST(a_later_suspension_is_under_way_until_it_is_confirmed)
{
    const struct child *child =
        decode_text(suspensions[_i].kind,
                    TEXT("{'metadata':{'name':'s','generation':%d,'labels':{'" LABEL_MANAGED "':'true'}},"
                         "'spec':{'suspend':true},'status':{%s}}",
                         suspensions[_i].generation, suspensions[_i].status));
    ck_assert_int_eq(child->is_suspending, suspensions[_i].is_suspending);
}
END_TEST

START_TEST(small_kinds_are_read)
{
    const struct child *child = decode_text(
        KIND_JOBSET,
        "{'metadata':{'name':'s','labels':{'" LABEL_JOB "':'j','" LABEL_JOB_UID "':'u','" LABEL_ATTEMPT
        "':'2'},'ownerReferences':[{'kind':'K','name':'o','controller':true},{'kind':'Other','name':'x'}]},'"
        "status':{'conditions':[{'type':'Failed','status':'True'}]}}");
    const struct ownership *ownership = &child->ownership;
    ck_assert_str_eq(TEXT("%s %s %s %s", ownership->job_name, ownership->job_uid, ownership->owner_kind,
                          ownership->owner_name),
                     "j u K o");
    ck_assert(ownership->attempt == 2 && child->failed);
    child = decode_fields(KIND_JOBSET, "'status':{'conditions':[{'type':'Completed','status':'True'}]}");
    ck_assert(!child->failed && !child->ownership.job_uid);

    const struct namespace *namespace = decode_text(
        KIND_NAMESPACE,
        "{'metadata':{'name':'n','labels':{'a':'1'},'annotations':{'" ANNOTATION_DEFAULT_QUEUE "':'q'}}}");
    ck_assert(namespace->labels.len == 1 && str_eq(namespace->default_queue, "q"));
    const struct priority_class *class =
        decode_fields(KIND_PRIORITY_CLASS, "'value':-10,'globalDefault':true");
    ck_assert(class->value == -10 && class->is_default);
}
END_TEST

START_TEST(nodes_share_their_labels)
{
    const struct node *a = decode_text(KIND_NODE, "{'metadata':{'name':'a','labels':{'k':'v','n':'a'}}}");
    const struct node *b = decode_text(KIND_NODE, "{'metadata':{'name':'b','labels':{'n':'b','k':'v'}}}");
    ck_assert_ptr_eq(label_value(a->labels, "k"), label_value(b->labels, "k"));
    vec_remove(&decoded, (void *)a);
    object_free((struct object *)a);
    ck_assert_str_eq(TEXT("%s %s", label_value(b->labels, "k"), label_value(b->labels, "n")), "v b");
}
END_TEST

START_TEST(nodes_share_their_taints_only_if_all_of_them_agree)
{
    static const char *const effects[] = {"NoSchedule", "NoSchedule", "NoExecute"};
    const struct node *nodes[ARRAY_LEN(effects)];
    for (size_t i = 0; i < ARRAY_LEN(effects); i++)
        nodes[i] = decode_fields(
            KIND_NODE, TEXT("'spec':{'taints':[{'key':'k','value':'v','effect':'%s'}]}", effects[i]));
    ck_assert_ptr_eq(nodes[0]->taints.at, nodes[1]->taints.at);
    ck_assert_int_eq(nodes[2]->taints.at->effect, EFFECT_NO_EXECUTE);
    vec_remove(&decoded, (void *)nodes[0]);
    object_free((struct object *)nodes[0]);
    ck_assert_str_eq(TEXT("%s=%s", nodes[1]->taints.at->key, nodes[1]->taints.at->value), "k=v");
}
END_TEST

static const struct node *host_of_pool(const char *name, const char *hostname, const char *claim)
{
    return decode_text(KIND_NODE, TEXT("{'metadata':{'name':'%s','labels':{'k':'v','" LABEL_HOSTNAME
                                       "':'%s','" LABEL_CLAIM "':'%s'}}}",
                                       name, hostname, claim));
}

START_TEST(a_pool_has_one_list_of_labels_and_each_host_its_hostname)
{
    const struct node *a = host_of_pool("a", "a", "1"), *b = host_of_pool("b", "other", "2");
    ck_assert_ptr_eq(a->labels.at, b->labels.at);
    const struct label wanted[] = {{"k", "v"}, {LABEL_HOSTNAME, "other"}};
    ck_assert(!node_has_labels(a, (label_list){wanted, 2}) && node_has_labels(b, (label_list){wanted, 2}));
    const struct requirement only_a = {LABEL_HOSTNAME, OP_IN, {&a->object.name, 1}};
    ck_assert(node_is_selected(a, (requirement_list){&only_a, 1}));
    ck_assert(!node_is_selected(b, (requirement_list){&only_a, 1}));
    const struct template template = {.node_selector = {wanted, 2}};
    ck_assert_ptr_nonnull(candidate_mismatch(&(struct candidate_pod){.template = &template}, a).what);
    ck_assert_ptr_null(candidate_mismatch(&(struct candidate_pod){.template = &template}, b).what);
}
END_TEST

START_TEST(a_glance_tells_the_pods_that_cannot_matter)
{
    const char *plain = mock_json("{'spec':{'nodeName':'gke-tpu-1','containers':[{'image':'a/tpu:1'}]}}");
    const char *escaped =
        mock_json("{'spec':{'containers':[{'resources':{'limits':{'google.com\\/tpu':4}}}]}}");
    ck_assert(!api_pod_may_matter(plain, strlen(plain)));
    ck_assert(api_pod_may_matter(escaped, strlen(escaped)));
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, NULL, decoded_free);
    tcase_add_loop_test(tests, identity_is_read_for_every_kind, 0, KIND_COUNT);
    tcase_add_test(tests, a_job_is_read_whole);
    tcase_add_test(tests, what_a_job_leaves_out_is_unset);
    tcase_add_test(tests, a_malformed_job_keeps_its_record);
    ADD_TABLE_TEST(tests, a_malformed_field_is_named, malformed);
    tcase_add_test(tests, templates_are_alike_unless_a_field_or_a_type_differs);
    tcase_add_test(tests, a_queue_is_read_whole);
    tcase_add_test(tests, flavors_and_slices_are_read);
    tcase_add_test(tests, our_labels_on_a_node_are_kept_apart);
    ADD_TABLE_TEST(tests, a_batch_job_is_idle_only_if_it_was_started_and_counts_nothing, batch_jobs);
    ADD_TABLE_TEST(tests, a_later_suspension_is_under_way_until_it_is_confirmed, suspensions);
    tcase_add_test(tests, small_kinds_are_read);
    tcase_add_test(tests, nodes_share_their_labels);
    tcase_add_test(tests, nodes_share_their_taints_only_if_all_of_them_agree);
    tcase_add_test(tests, a_pool_has_one_list_of_labels_and_each_host_its_hostname);
    tcase_add_test(tests, a_glance_tells_the_pods_that_cannot_matter);
}
