# Temporal's dynamic configuration for one host. docs/performance.md has the reasons.
system.enableEagerWorkflowStart: [{ value: true }]
matching.numTaskqueueReadPartitions: [{ value: 1 }]
matching.numTaskqueueWritePartitions: [{ value: 1 }]
history.visibilityProcessorMaxPollRPS: [{ value: 1 }]
history.visibilityTaskBatchSize: [{ value: 1000 }]
history.shardIOConcurrency: [{ value: 4 }]
history.hostLevelCacheMaxSize: [{ value: 4000 }]
