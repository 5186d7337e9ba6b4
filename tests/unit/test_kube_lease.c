#include <fnmatch.h>
#include <stdlib.h>

#include "kube/lease.h"
#include "mock_cluster.h"
#include "mock_lease.h"
#include "util/clock.h"
#include "util/timefmt.h"

struct candidate {
    struct mock_link *link;
    struct kube_client *client;
    struct kube_lease *lease;
    int acquired, lost, failed, released;
    const char *failure;
    bool frees_when_told; /* of a loss, a failure or the release */
};

static struct mock_lease store;
static struct candidate candidates[3];
static struct candidate *const a = &candidates[0], *const b = &candidates[1];

static void quit(struct candidate *candidate)
{
    kube_lease_free(candidate->lease);
    candidate->lease = NULL;
}

static void count(struct candidate *candidate, int *counter)
{
    ++*counter;
    if (candidate->frees_when_told)
        quit(candidate);
}

static void on_acquired(void *user)
{
    struct candidate *candidate = user;
    ck_assert_int_eq(candidate->acquired++, candidate->lost);
    ck_assert(kube_lease_held(candidate->lease));
}

static void on_lost(void *user)
{
    struct candidate *candidate = user;
    ck_assert(!kube_lease_held(candidate->lease));
    count(candidate, &candidate->lost);
}

static void on_failed(void *user, const struct kube_response *why)
{
    struct candidate *candidate = user;
    candidate->failure = TEXT("%s", why->message);
    count(candidate, &candidate->failed);
}

static void on_released(void *user)
{
    struct candidate *candidate = user;
    count(candidate, &candidate->released);
}

static void connect_to_store(struct candidate *candidate, enum mock_fault fault)
{
    candidate->link = mock_lease_link(&store);
    candidate->link->fault = fault;
    const char *cluster = TEXT("server: '%s'", candidate->link->server->url);
    candidate->client = kube_client_new(EV_DEFAULT, mock_config(cluster, ""), "test");
}

static void stand_after(struct candidate *candidate, const char *identity, const char *predecessor_prefix)
{
    struct kube_lease_options options = {
        .namespace = "system",
        .name = "leader",
        .identity = identity,
        .predecessor_prefix = predecessor_prefix,
        .user = candidate,
        .acquired = on_acquired,
        .lost = on_lost,
        .failed = on_failed,
    };
    if (!candidate->client)
        connect_to_store(candidate, MOCK_HEALTHY);
    candidate->acquired = candidate->lost = candidate->released = 0;
    candidate->lease = kube_lease_new(candidate->client, &options);
    mock_settle();
}

static void stand(struct candidate *candidate, const char *identity)
{
    stand_after(candidate, identity, NULL);
}

static void tear_down(void)
{
    for (size_t i = 0; i < ARRAY_LEN(candidates); i++) {
        quit(&candidates[i]);
        kube_client_free(candidates[i].client);
    }
    mock_lease_fini(&store);
}

static void elect_a_before_b(void)
{
    stand(a, "a");
    MOCK_WAIT(a->acquired);
    stand(b, "b");
    MOCK_WAIT(b->link->watch);
}

static const char *spec(const char *field)
{
    const cJSON *value = json_get(json_get(store.record, "spec"), field);
    return cJSON_IsString(value) ? TEXT("%s", value->valuestring) : mock_print(value);
}

static void put_foreign(const char *members)
{
    mock_lease_put(&store,
                   mock_json(TEXT("{'metadata':{'name':'leader','labels':{'a':'b'}},'spec':{%s}}", members)));
}

static int64_t wait_for(const int *counter)
{
    int64_t start_ms = clock_now_ms();
    MOCK_ADVANCE_UNTIL(*counter);
    return clock_now_ms() - start_ms;
}

START_TEST(the_first_candidate_creates_the_lease_and_keeps_it)
{
    elect_a_before_b();
    const char *acquired_at = spec("acquireTime");
    ck_assert_int_eq(fnmatch("2*-*-*T??:??:??.??????Z", acquired_at, 0), 0);
    ck_assert_str_eq(spec("leaseDurationSeconds"), "15");

    mock_advance(41 * SECOND_MS);
    ck_assert_str_eq(spec("holderIdentity"), "a");
    ck_assert_str_eq(spec("leaseTransitions"), "0");
    ck_assert_str_eq(spec("acquireTime"), acquired_at);
    ck_assert_str_gt(spec("renewTime"), acquired_at);
    ASSERT_BETWEEN(a->link->writes, 20, 21);
    ck_assert_int_eq(a->lost + a->failed + b->acquired + b->link->writes, 0);
}
END_TEST

START_TEST(a_leader_that_is_cut_off_stops_before_the_standby_starts)
{
    elect_a_before_b();
    a->link->fault = MOCK_LOSE_REQUESTS;
    ASSERT_BETWEEN(wait_for(&a->lost), 9900, 10100);
    ASSERT_BETWEEN(wait_for(&b->acquired), 4900, 5100);
    ck_assert_str_eq(spec("leaseTransitions"), "1");

    a->link->fault = MOCK_HEALTHY;
    mock_advance(20 * SECOND_MS);
    ck_assert(kube_lease_held(b->lease) && !kube_lease_held(a->lease));
    quit(b);
    MOCK_ADVANCE_UNTIL(a->acquired == 2);
}
END_TEST

START_TEST(a_held_up_loop_knows_at_once_that_its_term_is_over)
{
    stand(a, "a");
    mock_jump(9900);
    ck_assert(kube_lease_held(a->lease));
    mock_jump(100);
    ck_assert(!kube_lease_held(a->lease));
    MOCK_WAIT(a->acquired == 2);
    ck_assert_int_eq(a->lost, 1);
}
END_TEST

START_TEST(a_term_counts_from_when_the_request_was_sent)
{
    stand(a, "a");
    a->link->server->handler = NULL;
    struct mock_request *renewal = mock_next_later(a->link->server);
    mock_advance(4 * SECOND_MS);
    mock_reply(renewal, 200, renewal->body);
    wait_for(&a->lost);
    ASSERT_BETWEEN(clock_now_ms() - renewal->time_ms, 9900, 10100);
}
END_TEST

START_TEST(a_late_reply_does_not_hide_a_lapse)
{
    stand(a, "a");
    a->link->server->handler = NULL;
    struct mock_request *renewal = mock_next_later(a->link->server);
    mock_reply(renewal, 200, renewal->body);
    mock_jump(9 * SECOND_MS);
    ck_assert(!kube_lease_held(a->lease));
    mock_settle();
    ck_assert_int_eq(a->lost, 1);
}
END_TEST

START_TEST(a_late_watch_event_does_not_unseat_the_leader)
{
    put_foreign("'holderIdentity':''");
    elect_a_before_b();
    mock_chunk(a->link->watch, vec_get(&store.events, 0));
    mock_advance(SECOND_MS);
    ck_assert(a->lost == 0 && kube_lease_held(a->lease));
}
END_TEST

START_TEST(a_lost_reply_does_not_cost_the_lease)
{
    elect_a_before_b();
    a->link->fault = MOCK_LOSE_REPLIES;
    MOCK_ADVANCE_UNTIL(a->link->writes == 2);
    a->link->fault = MOCK_HEALTHY;
    mock_advance(20 * SECOND_MS);
    ck_assert(a->failed == 1 && a->lost == 0 && kube_lease_held(a->lease));
}
END_TEST

START_TEST(a_standby_with_a_dead_watch_cannot_unseat_a_live_leader)
{
    elect_a_before_b();
    b->link->fault = MOCK_DEAD_WATCH;
    mock_advance(40 * SECOND_MS);
    ck_assert(b->link->writes > 0 && b->acquired == 0 && a->lost == 0);
}
END_TEST

START_TEST(a_foreign_term_runs_on_our_clock_for_as_long_as_it_asks)
{
    put_foreign(TEXT("'holderIdentity':'go','leaseDurationSeconds':25,'leaseTransitions':4,'strategy':'new',"
                     "'renewTime':'%s-01-01T00:00:00.000000Z'",
                     _i ? "2999" : "1999"));
    stand(a, "a");
    ASSERT_BETWEEN(wait_for(&a->acquired), 25000, 25100);
    ck_assert_str_eq(spec("leaseTransitions"), "5");
    ck_assert_str_eq(spec("strategy"), "new");
    ck_assert_pstr_eq(json_text_at(store.record, "metadata.labels.a"), "b");
}
END_TEST

START_TEST(a_leader_stops_as_soon_as_another_holds_the_lease)
{
    stand(a, "a");
    a->frees_when_told = true;
    put_foreign("'holderIdentity':'usurper'");
    MOCK_WAIT(a->lost);
}
END_TEST

START_TEST(a_deleted_lease_goes_back_to_its_holder)
{
    elect_a_before_b();
    mock_lease_put(&store, NULL);
    mock_advance(20 * SECOND_MS);
    ck_assert_str_eq(spec("holderIdentity"), "a");
    ck_assert_int_eq(a->lost + b->acquired, 0);
}
END_TEST

START_TEST(only_a_dead_predecessor_is_replaced_at_once)
{
    put_foreign("'holderIdentity':'pod-1_old'");
    stand_after(b, "pod-2_new", "pod-2_");
    ck_assert_int_eq(b->link->writes, 0);
    stand_after(a, "pod-1_new", "pod-1_");
    MOCK_WAIT(a->acquired);

    put_foreign("'holderIdentity':'pod-1_newer'");
    mock_advance(5 * SECOND_MS);
    ck_assert_str_eq(spec("holderIdentity"), "pod-1_newer");
}
END_TEST

START_TEST(a_release_hands_over_without_any_wait)
{
    elect_a_before_b();
    a->frees_when_told = true;
    kube_lease_release(a->lease, on_released);
    ck_assert(!kube_lease_held(a->lease) && !a->released);
    MOCK_WAIT(a->released && b->acquired);
    ck_assert_int_eq(a->lost, 0);
}
END_TEST

START_TEST(a_release_outlives_a_renewal_in_flight)
{
    stand(a, "a");
    a->link->fault = MOCK_LOSE_REPLIES;
    MOCK_ADVANCE_UNTIL(a->link->writes == 2);
    a->link->fault = MOCK_HEALTHY;
    kube_lease_release(a->lease, on_released);
    MOCK_WAIT(a->released);
    ck_assert_str_eq(spec("holderIdentity"), "");
    ck_assert_str_eq(spec("leaseDurationSeconds"), "1");
    mock_advance(20 * SECOND_MS);
    ck_assert(a->released == 1 && a->acquired == 1);
}
END_TEST

START_TEST(a_lease_that_was_won_unknowingly_is_released_too)
{
    put_foreign("'holderIdentity':'go','leaseDurationSeconds':1");
    stand(a, "a");
    a->link->fault = MOCK_LOSE_REPLIES;
    wait_for(&a->failed);
    ck_assert_str_eq(spec("holderIdentity"), "a");
    a->link->fault = MOCK_HEALTHY;
    kube_lease_release(a->lease, on_released);
    MOCK_WAIT(a->released);
    ck_assert_str_eq(spec("holderIdentity"), "");
}
END_TEST

START_TEST(a_release_ends_without_a_server_and_leaves_anothers_lease_alone)
{
    elect_a_before_b();
    kube_lease_release(b->lease, on_released);
    MOCK_WAIT(b->released);
    ck_assert_int_eq(b->link->writes, 0);

    a->link->fault = MOCK_LOSE_REQUESTS;
    kube_lease_release(a->lease, on_released);
    int64_t waited_ms = wait_for(&a->released);
    ck_assert_int_le(waited_ms, 5100);
    ck_assert_int_eq(a->failed, 0);
}
END_TEST

START_TEST(a_refusal_is_reported_and_retried_slowly)
{
    connect_to_store(a, MOCK_FORBID);
    stand(a, "a");
    mock_advance(30 * SECOND_MS);
    ck_assert_pstr_eq(a->failure, "leases is forbidden");
    ASSERT_BETWEEN(a->failed, 15, 40);
    a->link->fault = MOCK_HEALTHY;
    wait_for(&a->acquired);

    a->frees_when_told = true;
    a->link->fault = MOCK_FORBID;
    MOCK_ADVANCE_UNTIL(!a->lease);
}
END_TEST

static int count_leaders(void)
{
    int leaders = 0;
    for (size_t i = 0; i < ARRAY_LEN(candidates); i++)
        leaders += kube_lease_held(candidates[i].lease);
    return leaders;
}
END_TEST

static void disturb(unsigned *seed, int round)
{
    struct candidate *victim = &candidates[(size_t)rand_r(seed) % ARRAY_LEN(candidates)];
    int choice = rand_r(seed) % (MOCK_FAULTS + 3);
    victim->link->fault = choice < MOCK_FAULTS ? (enum mock_fault)choice : MOCK_HEALTHY;
    if (choice == MOCK_FAULTS)
        mock_jump(rand_r(seed) % 20000);
    if (choice == MOCK_FAULTS + 1) {
        kube_lease_release(victim->lease, on_released);
        wait_for(&victim->released);
    }
    if (choice > MOCK_FAULTS) {
        quit(victim);
        stand(victim, TEXT("restarted-%d", round));
    }
}

START_TEST(under_random_faults_two_never_lead_and_one_does_in_the_end)
{
    unsigned seed = (unsigned)_i;
    elect_a_before_b();
    stand(&candidates[2], "c");
    for (int round = 0; round < 40; round++) {
        disturb(&seed, round);
        for (int steps = rand_r(&seed) % 160; steps > 0; steps--) {
            mock_advance(MOCK_STEP_MS);
            if (count_leaders() > 1)
                ck_abort_msg("two leaders in round %d of seed %d", round, _i);
        }
    }
    for (size_t i = 0; i < ARRAY_LEN(candidates); i++)
        candidates[i].link->fault = MOCK_HEALTHY;
    mock_advance(40 * SECOND_MS);
    ck_assert_int_eq(count_leaders(), 1);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    mock_cluster_add_fixture(tests);
    tcase_add_checked_fixture(tests, NULL, tear_down);
    tcase_add_loop_test(tests, a_foreign_term_runs_on_our_clock_for_as_long_as_it_asks, 0, 2);
    tcase_add_loop_test(tests, under_random_faults_two_never_lead_and_one_does_in_the_end, 0, 8);
    tcase_add_test(tests, the_first_candidate_creates_the_lease_and_keeps_it);
    tcase_add_test(tests, a_leader_that_is_cut_off_stops_before_the_standby_starts);
    tcase_add_test(tests, a_held_up_loop_knows_at_once_that_its_term_is_over);
    tcase_add_test(tests, a_term_counts_from_when_the_request_was_sent);
    tcase_add_test(tests, a_lost_reply_does_not_cost_the_lease);
    tcase_add_test(tests, a_standby_with_a_dead_watch_cannot_unseat_a_live_leader);
    tcase_add_test(tests, a_leader_stops_as_soon_as_another_holds_the_lease);
    tcase_add_test(tests, a_deleted_lease_goes_back_to_its_holder);
    tcase_add_test(tests, only_a_dead_predecessor_is_replaced_at_once);
    tcase_add_test(tests, a_release_hands_over_without_any_wait);
    tcase_add_test(tests, a_release_outlives_a_renewal_in_flight);
    tcase_add_test(tests, a_release_ends_without_a_server_and_leaves_anothers_lease_alone);
    tcase_add_test(tests, a_refusal_is_reported_and_retried_slowly);
    tcase_add_test(tests, a_late_reply_does_not_hide_a_lapse);
    tcase_add_test(tests, a_late_watch_event_does_not_unseat_the_leader);
    tcase_add_test(tests, a_lease_that_was_won_unknowingly_is_released_too);
}
END_TEST
