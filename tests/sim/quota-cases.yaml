# Quota decisions with known outcomes, played by quota_cases.c. Those marked "Figures from Kueue" take their
# numbers and outcomes from the tests and documentation of kubernetes-sigs/kueue (Apache-2.0, commit
# ff69552e79). The others are worked out from its rules, and have not been run on it.
#
# Chips are the only resource, slices are plentiful, and no job ends by itself.
#   cohorts   name, parent, weight, quotas
#   queues    name, cohort, weight, quotas, strategy (BestEffortFIFO), stopPolicy, preemption in Kueue's terms
#   running   jobs that are there at the start, oldest first, whether or not their quota allows it
#   pending   newer jobs, oldest first, which all wait before the first decision
#   expect    once nothing moves: who was admitted and where, which running jobs were preempted, and which
#             pending ones wait. Every other running job has been left alone.

# Limits

- name: a-lender-keeps-what-it-does-not-offer
  # Figures from Kueue. Of the 12 chips that red leaves idle, blue may have 8.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 12, lendingLimit: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 8, lendingLimit: 8}]}
  running:
    - {name: old, queue: blue, flavor: steady, chips: 8}
  pending:
    - {name: ask, queue: blue, chips: 12}
  expect: {waiting: [ask]}

- name: a-lender-still-has-what-it-kept
  # Blue has taken all that is on offer; the 4 kept chips remain.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 12, lendingLimit: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: guest, queue: blue, flavor: steady, chips: 8}
  pending:
    - {name: large, queue: red, chips: 8}
    - {name: small, queue: red, chips: 4}
  expect: {admitted: {small: steady}, waiting: [large]}

- name: borrowing-stops-at-the-limit
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 4, borrowingLimit: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 40}]}
  pending:
    - {name: one, queue: red, chips: 12}
    - {name: two, queue: red, chips: 4}
  expect: {admitted: {one: steady}, waiting: [two]}

- name: a-flavor-must-be-listed-to-be-borrowed
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}, {flavor: cheap, nominal: 16}]}
    - {name: green, cohort: org, quotas: [{flavor: cheap, nominal: 0}]}
  pending:
    - {name: unlisted, queue: red, chips: 4}
    - {name: listed, queue: green, chips: 4}
  expect: {admitted: {listed: cheap}, waiting: [unlisted]}

- name: a-cohort-limits-what-its-queues-borrow-together
  cohorts:
    - {name: lab, parent: org, quotas: [{flavor: steady, nominal: 0, borrowingLimit: 4}]}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 4}]}
    - {name: blue, cohort: lab, quotas: [{flavor: steady, nominal: 4}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 40}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
  pending:
    - {name: large, queue: blue, chips: 8}
    - {name: small, queue: blue, chips: 4}
  expect: {admitted: {small: steady}, waiting: [large]}

- name: a-cohort-limits-what-its-queues-lend-together
  cohorts:
    - {name: lab, parent: org, quotas: [{flavor: steady, nominal: 0, lendingLimit: 4}]}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 16}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  pending:
    - {name: large, queue: green, chips: 8}
    - {name: small, queue: green, chips: 4}
  expect: {admitted: {small: steady}, waiting: [large]}

- name: a-cohort-adds-quota-of-its-own
  cohorts:
    - {name: org, quotas: [{flavor: steady, nominal: 8}]}
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 4}]}
  pending:
    - {name: one, queue: red, chips: 12}
    - {name: two, queue: red, chips: 4}
  expect: {admitted: {one: steady}, waiting: [two]}

- name: a-lowered-quota-evicts-nobody
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 4}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: old, queue: red, flavor: steady, chips: 16}
  pending:
    - {name: ask, queue: red, chips: 4}
  expect: {waiting: [ask]}

- name: a-cycle-of-cohorts-admits-nothing
  cohorts:
    - {name: lab, parent: org}
    - {name: org, parent: lab}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 8}]}
    - {name: blue, quotas: [{flavor: steady, nominal: 8}]}
  pending:
    - {name: inside, queue: red, chips: 4}
    - {name: outside, queue: blue, chips: 4}
  expect: {admitted: {outside: steady}, waiting: [inside]}

- name: a-held-queue-lends-and-keeps-its-jobs
  # Its idle quota is borrowed, but its own borrower is no candidate.
  queues:
    - {name: red, cohort: org, stopPolicy: Hold, quotas: [{flavor: steady, nominal: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: two, quotas: [{flavor: steady, nominal: 8}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: grey, cohort: two, stopPolicy: Hold, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: safe, queue: grey, flavor: steady, chips: 8}
  pending:
    - {name: held, queue: red, chips: 4}
    - {name: guest, queue: blue, chips: 8}
    - {name: owner, queue: green, chips: 8}
  expect: {admitted: {guest: steady}, waiting: [held, owner]}

- name: a-draining-queue-gives-everything-back
  queues:
    - {name: red, cohort: org, stopPolicy: HoldAndDrain, quotas: [{flavor: steady, nominal: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
  pending:
    - {name: guest, queue: blue, chips: 8}
  expect: {admitted: {guest: steady}, preempted: [old]}

# Flavors

- name: a-request-is-not-split-over-flavors
  # Figures from Kueue. Steady has 44 chips left of the 48 wanted.
  queues:
    - {name: red, cohort: org, strategy: StrictFIFO, quotas: [{flavor: steady, nominal: 40, borrowingLimit: 40}, {flavor: cheap, nominal: 80, borrowingLimit: 0}]}
    - {name: blue, cohort: org, strategy: StrictFIFO, quotas: [{flavor: steady, nominal: 40, borrowingLimit: 8}, {flavor: cheap, nominal: 0, borrowingLimit: 80}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
  running:
    - {name: old, queue: blue, flavor: steady, chips: 36}
  pending:
    - {name: ask, queue: red, chips: 48}
  expect: {admitted: {ask: cheap}}

- name: borrowing-in-the-first-flavor-beats-owning-the-second
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}, {flavor: cheap, nominal: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}}

- name: room-in-the-second-flavor-beats-preempting-in-the-first
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 8}, {flavor: cheap, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: cheap}}

- name: reclaiming-beats-preempting-at-home
  # Both flavors need a victim, and only the second has a guest.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}, {flavor: cheap, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: cheap, nominal: 0}]}
  running:
    - {name: own, queue: red, flavor: steady, chips: 8, priority: -1}
    - {name: guest, queue: blue, flavor: cheap, chips: 8}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: cheap}, preempted: [guest]}

- name: of-equal-flavors-the-first-is-preempted-in
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 8}, {flavor: cheap, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: one, queue: red, flavor: steady, chips: 8, priority: -1}
    - {name: two, queue: red, flavor: cheap, chips: 8, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [one]}

- name: a-flavor-without-candidates-is-passed-over
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 8}, {flavor: cheap, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: one, queue: red, flavor: steady, chips: 8, priority: 5}
    - {name: two, queue: red, flavor: cheap, chips: 8, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: cheap}, preempted: [two]}

- name: a-victim-restarts-in-another-flavor
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 8}, {flavor: cheap, nominal: 4}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: old, queue: red, flavor: steady, chips: 4, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady, old: cheap}, preempted: [old]}

- name: the-loser-of-a-race-takes-its-next-flavor
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}, {flavor: cheap, nominal: 0}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}, {flavor: cheap, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 8}, {flavor: cheap, nominal: 8}]}
  pending:
    - {name: one, queue: red, chips: 8}
    - {name: two, queue: blue, chips: 8}
  expect: {admitted: {one: steady, two: cheap}}

# Order

- name: strict-order-leaves-chips-idle
  # Figures from Kueue.
  queues:
    - {name: red, strategy: StrictFIFO, quotas: [{flavor: steady, nominal: 20}]}
  pending:
    - {name: top, queue: red, chips: 8, priority: 100}
    - {name: wide, queue: red, chips: 20, priority: 10}
    - {name: tail, queue: red, chips: 4, priority: 1}
  expect: {admitted: {top: steady}, waiting: [wide, tail]}

- name: best-effort-fills-them
  # Figures from Kueue.
  queues:
    - {name: red, strategy: BestEffortFIFO, quotas: [{flavor: steady, nominal: 20}]}
  pending:
    - {name: top, queue: red, chips: 8, priority: 100}
    - {name: wide, queue: red, chips: 20, priority: 10}
    - {name: tail, queue: red, chips: 4, priority: 1}
  expect: {admitted: {top: steady, tail: steady}, waiting: [wide]}

- name: priority-then-age
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 8}]}
  pending:
    - {name: one, queue: red, chips: 4}
    - {name: two, queue: red, chips: 4}
    - {name: three, queue: red, chips: 4, priority: 1}
  expect: {admitted: {one: steady, three: steady}, waiting: [two]}

- name: a-strict-head-that-can-never-fit-blocks-only-its-queue
  queues:
    - {name: red, cohort: org, strategy: StrictFIFO, quotas: [{flavor: steady, nominal: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  pending:
    - {name: huge, queue: red, chips: 64}
    - {name: tail, queue: red, chips: 4}
    - {name: guest, queue: blue, chips: 8}
  expect: {admitted: {guest: steady}, waiting: [huge, tail]}

- name: an-owner-goes-before-a-borrower
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  pending:
    - {name: guest, queue: blue, chips: 8, priority: 100}
    - {name: owner, queue: red, chips: 8}
  expect: {admitted: {owner: steady}, waiting: [guest]}

- name: a-near-borrower-goes-before-a-far-one
  # Figures from Kueue.
  cohorts:
    - {name: lab, parent: org, quotas: [{flavor: steady, nominal: 16}]}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 0}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  pending:
    - {name: distant, queue: blue, chips: 16, priority: 3}
    - {name: close, queue: red, chips: 16}
  expect: {admitted: {close: steady}, waiting: [distant]}

- name: a-queue-gets-one-turn-a-cycle
  # The second job of red is weighed only after the head of blue.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
  pending:
    - {name: one, queue: red, chips: 4, priority: 9}
    - {name: two, queue: red, chips: 4, priority: 9}
    - {name: three, queue: blue, chips: 4}
  expect: {admitted: {one: steady, three: steady}, waiting: [two]}

- name: a-strict-head-keeps-borrowers-off-its-quota
  queues:
    - {name: red, cohort: org, strategy: StrictFIFO, quotas: [{flavor: steady, nominal: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 4}
  pending:
    - {name: owner, queue: red, chips: 8}
    - {name: guest, queue: blue, chips: 4}
  expect: {waiting: [owner, guest]}

- name: unless-it-can-always-reclaim
  queues:
    - {name: red, cohort: org, strategy: StrictFIFO, quotas: [{flavor: steady, nominal: 8}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 4}
  pending:
    - {name: owner, queue: red, chips: 8}
    - {name: guest, queue: blue, chips: 4}
  expect: {admitted: {guest: steady}, waiting: [owner]}

- name: a-parked-head-keeps-nobody-out
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 4}
  pending:
    - {name: owner, queue: red, chips: 8}
    - {name: guest, queue: blue, chips: 4}
  expect: {admitted: {guest: steady}, waiting: [owner]}

- name: nor-does-one-that-can-reclaim
  # Figures from Kueue.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 4}
  pending:
    - {name: owner, queue: red, chips: 8}
    - {name: guest, queue: blue, chips: 4}
  expect: {admitted: {guest: steady}, waiting: [owner]}

- name: a-stuck-borrower-holds-back-only-what-it-may-borrow
  # Figures from Kueue.
  queues:
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 16, borrowingLimit: 0}]}
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0, borrowingLimit: 12}],
       preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority}}}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
  pending:
    - {name: stuck, queue: red, chips: 12}
    - {name: guest, queue: blue, chips: 4}
  expect: {admitted: {guest: steady}, waiting: [stuck]}

- name: a-strict-borrower-holds-that-much-for-good
  # Of 8 idle chips, 4 stay idle for red.
  queues:
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 16, borrowingLimit: 0}]}
    - {name: red, cohort: org, strategy: StrictFIFO, quotas: [{flavor: steady, nominal: 0, borrowingLimit: 12}],
       preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority}}}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
  pending:
    - {name: stuck, queue: red, chips: 12}
    - {name: guest, queue: blue, chips: 4}
    - {name: extra, queue: blue, chips: 4}
  expect: {admitted: {guest: steady}, waiting: [stuck, extra]}

# Preemption within a queue

- name: the-lowest-priorities-go-first
  # Figures from Kueue.
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 24}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: one, queue: red, flavor: steady, chips: 8, priority: -1}
    - {name: two, queue: red, flavor: steady, chips: 8}
    - {name: three, queue: red, flavor: steady, chips: 8, priority: 1}
  pending:
    - {name: ask, queue: red, chips: 12, priority: 1}
  expect: {admitted: {ask: steady}, preempted: [one, two]}

- name: too-few-candidates-means-no-victims
  # Figures from Kueue.
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 24}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: one, queue: red, flavor: steady, chips: 12, priority: -1}
    - {name: two, queue: red, flavor: steady, chips: 12}
  pending:
    - {name: ask, queue: red, chips: 16}
  expect: {waiting: [ask]}

- name: among-equals-the-newest-goes
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: one, queue: red, flavor: steady, chips: 4}
    - {name: two, queue: red, flavor: steady, chips: 4}
    - {name: three, queue: red, flavor: steady, chips: 4}
  pending:
    - {name: ask, queue: red, chips: 4, priority: 1}
  expect: {admitted: {ask: steady}, preempted: [three]}

- name: a-victim-that-is-not-needed-is-put-back
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 20}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: tiny, queue: red, flavor: steady, chips: 4, priority: -2}
    - {name: wide, queue: red, flavor: steady, chips: 16, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 16}
  expect: {admitted: {ask: steady}, preempted: [wide]}

- name: victims-are-not-the-cheapest-set
  # Evicting wide alone would do, but priority decides.
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 16}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: one, queue: red, flavor: steady, chips: 4, priority: -2}
    - {name: two, queue: red, flavor: steady, chips: 4, priority: -2}
    - {name: wide, queue: red, flavor: steady, chips: 8, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [one, two]}

- name: an-older-equal-is-safe
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 8}],
       preemption: {withinClusterQueue: LowerOrNewerEqualPriority}}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {waiting: [ask]}

- name: two-preemptors-do-not-share-a-victim
  queues:
    - {name: red, quotas: [{flavor: steady, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority}}
  running:
    - {name: one, queue: red, flavor: steady, chips: 4}
    - {name: two, queue: red, flavor: steady, chips: 4}
  pending:
    - {name: first, queue: red, chips: 4, priority: 1}
    - {name: second, queue: red, chips: 4, priority: 1}
  expect: {admitted: {first: steady, second: steady}, preempted: [one, two]}

- name: a-job-larger-than-its-nominal-quota-evicts-nobody
  # Figures from Kueue.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
  running:
    - {name: own, queue: red, flavor: steady, chips: 4, priority: -1}
    - {name: other, queue: blue, flavor: steady, chips: 4, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 12, priority: 1}
  expect: {waiting: [ask]}

- name: a-borrower-may-preempt-at-home
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
  running:
    - {name: one, queue: red, flavor: steady, chips: 8, priority: 1}
    - {name: two, queue: red, flavor: steady, chips: 8, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [two]}

# Preemption across queues

- name: a-would-be-borrower-reclaims-nothing
  # Figures from Kueue.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 24, borrowingLimit: 24}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: LowerPriority}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 24, borrowingLimit: 24}],
       preemption: {reclaimWithinCohort: Any}}
  running:
    - {name: own, queue: red, flavor: steady, chips: 16, priority: 1}
    - {name: one, queue: blue, flavor: steady, chips: 16, priority: -1}
    - {name: two, queue: blue, flavor: steady, chips: 16, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 16, priority: 1}
  expect: {waiting: [ask]}

- name: reclaiming-by-priority-spares-equals
  # Figures from Kueue.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 24, borrowingLimit: 24}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: LowerPriority}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 24, borrowingLimit: 24}],
       preemption: {reclaimWithinCohort: Any}}
  running:
    - {name: own, queue: red, flavor: steady, chips: 8}
    - {name: one, queue: blue, flavor: steady, chips: 16}
    - {name: two, queue: blue, flavor: steady, chips: 16}
  pending:
    - {name: ask, queue: red, chips: 16}
  expect: {waiting: [ask]}

- name: reclaiming-may-cost-a-job-at-home
  # Figures from Kueue. Red has to end within its 24.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 24, borrowingLimit: 24}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: LowerPriority}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 24, borrowingLimit: 24}],
       preemption: {reclaimWithinCohort: Any}}
  running:
    - {name: own, queue: red, flavor: steady, chips: 12, priority: -1}
    - {name: kept, queue: red, flavor: steady, chips: 8}
    - {name: one, queue: blue, flavor: steady, chips: 12, priority: -1}
    - {name: two, queue: blue, flavor: steady, chips: 16}
  pending:
    - {name: ask, queue: red, chips: 16}
  expect: {admitted: {ask: steady}, preempted: [own, one]}

- name: a-guest-goes-before-a-lower-job-at-home
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: own, queue: red, flavor: steady, chips: 4, priority: -5}
    - {name: guest, queue: blue, flavor: steady, chips: 4, priority: 9}
  pending:
    - {name: ask, queue: red, chips: 4}
  expect: {admitted: {ask: steady}, preempted: [guest]}

- name: a-queue-within-its-quota-is-safe
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: guest, queue: green, flavor: steady, chips: 8, priority: 9}
    - {name: owner, queue: blue, flavor: steady, chips: 8, priority: -9}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [guest]}

- name: a-queue-is-spared-once-it-stops-borrowing
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 4}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: guest, queue: green, flavor: steady, chips: 4, priority: 9}
    - {name: one, queue: blue, flavor: steady, chips: 4}
    - {name: two, queue: blue, flavor: steady, chips: 4}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [two, guest]}

- name: two-owners-reclaim-from-one-guest
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 4}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 4}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: guest, queue: green, flavor: steady, chips: 8}
  pending:
    - {name: one, queue: red, chips: 4}
    - {name: two, queue: blue, chips: 4}
  expect: {admitted: {one: steady, two: steady}, preempted: [guest]}

- name: a-borrower-evicts-a-lower-borrower
  # Figures from Kueue. The newer guest is tried first, and put back.
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 4, borrowingLimit: 48}],
       preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 0}}}
    - {name: grey, cohort: org, quotas: [{flavor: steady, nominal: 4, borrowingLimit: 48}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 0}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 4, borrowingLimit: 48}],
       preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 0}}}
    - {name: pink, cohort: org, quotas: [{flavor: steady, nominal: 0, borrowingLimit: 52}],
       preemption: {reclaimWithinCohort: LowerPriority, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 0}}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 40}]}
  running:
    - {name: wide, queue: blue, flavor: steady, chips: 40, priority: -1}
    - {name: tiny, queue: pink, flavor: steady, chips: 4, priority: -1}
  pending:
    - {name: ask, queue: red, chips: 40}
  expect: {admitted: {ask: steady}, preempted: [wide]}

- name: but-not-above-the-threshold
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 0}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
  running:
    - {name: guest, queue: blue, flavor: steady, chips: 8, priority: 1}
  pending:
    - {name: ask, queue: red, chips: 8, priority: 5}
  expect: {waiting: [ask]}

- name: the-threshold-does-not-bind-an-owner
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 8}],
       preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: 0}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: guest, queue: blue, flavor: steady, chips: 8, priority: 9}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [guest]}

- name: a-cohort-takes-its-quota-back
  # Figures from Kueue. The 20 chips fit within lab.
  cohorts:
    - {name: lab, parent: org, quotas: [{flavor: steady, nominal: 8}]}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 12, lendingLimit: 8}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
  running:
    - {name: guest, queue: blue, flavor: steady, chips: 16}
  pending:
    - {name: ask, queue: red, chips: 20, priority: -2}
  expect: {admitted: {ask: steady}, preempted: [guest]}

- name: a-cohort-within-its-quota-shelters-its-borrowers
  # Figures from Kueue.
  cohorts:
    - {name: lab, parent: org, quotas: [{flavor: steady, nominal: 8}]}
    - {name: shop, parent: org, quotas: [{flavor: steady, nominal: 8}]}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 0}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: blue, cohort: lab, quotas: [{flavor: steady, nominal: 0}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: green, cohort: shop, quotas: [{flavor: steady, nominal: 0}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
  running:
    - {name: one, queue: green, flavor: steady, chips: 4, priority: -10}
    - {name: two, queue: green, flavor: steady, chips: 4, priority: -10}
    - {name: peer, queue: blue, flavor: steady, chips: 8}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {waiting: [ask]}

- name: an-outsider-goes-before-a-lower-sibling
  cohorts:
    - {name: lab, parent: org, quotas: [{flavor: steady, nominal: 8}]}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority}}}
    - {name: blue, cohort: lab, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: peer, queue: blue, flavor: steady, chips: 4, priority: -5}
    - {name: guest, queue: green, flavor: steady, chips: 4, priority: 9}
  pending:
    - {name: ask, queue: red, chips: 4}
  expect: {admitted: {ask: steady}, preempted: [guest]}

# Fair sharing

- name: an-owner-needs-no-share-test
  # Figures from Kueue.
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: grey, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: wide, queue: blue, flavor: steady, chips: 36}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [wide]}

- name: the-largest-share-pays
  # Figures from Kueue.
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: grey, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: red1, queue: red, flavor: steady, chips: 4}
    - {name: red2, queue: red, flavor: steady, chips: 4}
    - {name: red3, queue: red, flavor: steady, chips: 4}
    - {name: blue1, queue: blue, flavor: steady, chips: 4}
    - {name: blue2, queue: blue, flavor: steady, chips: 4}
    - {name: blue3, queue: blue, flavor: steady, chips: 4}
    - {name: blue4, queue: blue, flavor: steady, chips: 4}
    - {name: blue5, queue: blue, flavor: steady, chips: 4}
    - {name: green1, queue: green, flavor: steady, chips: 4}
  pending:
    - {name: ask, queue: red, chips: 4}
  expect: {admitted: {ask: steady}, preempted: [blue5]}

- name: the-final-share-is-tested-first
  # Figures from Kueue. Without its newest job, blue would fall below red.
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 24}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 24}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 24}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any, borrowWithinCohort: {policy: LowerPriority, maxPriorityThreshold: -3}}}
    - {name: grey, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: one, queue: blue, flavor: steady, chips: 16}
    - {name: two, queue: blue, flavor: steady, chips: 8}
    - {name: three, queue: blue, flavor: steady, chips: 16}
    - {name: other, queue: green, flavor: steady, chips: 8}
  pending:
    - {name: ask, queue: red, chips: 28}
  expect: {admitted: {ask: steady}, preempted: [two]}

- name: weight-scales-the-loan
  # Figures from Kueue.
  fairSharing: true
  queues:
    - {name: red, cohort: org, weight: 2, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 12}],
       preemption: {withinClusterQueue: LowerPriority, reclaimWithinCohort: Any}}
  running:
    - {name: red1, queue: red, flavor: steady, chips: 4}
    - {name: red2, queue: red, flavor: steady, chips: 4}
    - {name: red3, queue: red, flavor: steady, chips: 4}
    - {name: blue1, queue: blue, flavor: steady, chips: 4}
    - {name: blue2, queue: blue, flavor: steady, chips: 4}
    - {name: blue3, queue: blue, flavor: steady, chips: 4}
    - {name: blue4, queue: blue, flavor: steady, chips: 4}
    - {name: blue5, queue: blue, flavor: steady, chips: 4}
    - {name: blue6, queue: blue, flavor: steady, chips: 4}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [blue5, blue6]}

- name: the-initial-share-is-tested-next
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 16}]}
  running:
    - {name: wide, queue: blue, flavor: steady, chips: 16}
  pending:
    - {name: ask, queue: red, chips: 8}
  expect: {admitted: {ask: steady}, preempted: [wide]}

- name: equal-shares-evict-nobody
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 16}]}
  running:
    - {name: wide, queue: blue, flavor: steady, chips: 16}
  pending:
    - {name: ask, queue: red, chips: 16}
  expect: {waiting: [ask]}

- name: a-borrower-without-weight-always-yields
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: blue, cohort: org, weight: 0, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: Any}}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 16}]}
  running:
    - {name: small, queue: blue, flavor: steady, chips: 4}
  pending:
    - {name: ask, queue: red, chips: 16}
  expect: {admitted: {ask: steady}, preempted: [small]}

- name: the-smaller-share-is-admitted-first
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 16}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
  pending:
    - {name: one, queue: red, chips: 8, priority: 9}
    - {name: two, queue: blue, chips: 8}
  expect: {admitted: {two: steady}, waiting: [one]}

- name: shares-count-the-request
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 16}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 4}
  pending:
    - {name: one, queue: blue, chips: 12}
    - {name: two, queue: red, chips: 4}
  expect: {admitted: {two: steady}, waiting: [one]}

- name: idle-quota-in-one-flavor-does-not-offset-a-loan-in-another
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}, {flavor: cheap, nominal: 4}]}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 20}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
    - {name: other, queue: blue, flavor: steady, chips: 4}
  pending:
    - {name: one, queue: red, chips: 8}
    - {name: two, queue: blue, chips: 8}
  expect: {admitted: {two: steady}, waiting: [one]}

- name: cohorts-are-compared-before-their-queues
  # Blue has nothing, but its cohort has the most.
  fairSharing: true
  cohorts:
    - {name: org, quotas: [{flavor: steady, nominal: 16}]}
    - {name: lab, parent: org}
  queues:
    - {name: red, cohort: lab, quotas: [{flavor: steady, nominal: 0}]}
    - {name: blue, cohort: lab, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
  running:
    - {name: old, queue: red, flavor: steady, chips: 8}
    - {name: other, queue: green, flavor: steady, chips: 4}
  pending:
    - {name: one, queue: blue, chips: 4}
    - {name: two, queue: green, chips: 4}
  expect: {admitted: {two: steady}, waiting: [one]}

- name: fair-preemption-still-heeds-priority
  fairSharing: true
  queues:
    - {name: red, cohort: org, quotas: [{flavor: steady, nominal: 0}],
       preemption: {reclaimWithinCohort: LowerPriority}}
    - {name: blue, cohort: org, quotas: [{flavor: steady, nominal: 0}]}
    - {name: green, cohort: org, quotas: [{flavor: steady, nominal: 8}]}
  running:
    - {name: blue1, queue: blue, flavor: steady, chips: 4}
    - {name: blue2, queue: blue, flavor: steady, chips: 4}
  pending:
    - {name: ask, queue: red, chips: 4}
  expect: {waiting: [ask]}
