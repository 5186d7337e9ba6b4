apiVersion: v2
name: slicegate
description: Queues TPU jobs, runs each on whole slices, and restarts it when a part is lost
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
keywords: [tpu, jobset, queueing]
