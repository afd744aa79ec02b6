package main

import (
	"time"

	"go.temporal.io/server/common/cluster"
	"go.temporal.io/server/common/config"
	"go.temporal.io/server/common/dynamicconfig"
	"go.temporal.io/server/common/membership/static"
	"go.temporal.io/server/common/persistence/sql/sqlplugin/postgresql"
	"go.temporal.io/server/common/primitives"
)

const (
	clusterName = "active"
	// historyShards is fixed by a stack's first start.
	historyShards = 4

	// Each of the four services has a pool for each store.
	storeConnections      = 16
	visibilityConnections = 4

	// unthrottled is a rate per second far above what one machine can serve.
	unthrottled = 100_000
)

func servicePorts(cfg settings) map[primitives.ServiceName]int {
	return map[primitives.ServiceName]int{
		primitives.FrontendService: cfg.FrontendPort,
		primitives.HistoryService:  cfg.HistoryPort,
		primitives.MatchingService: cfg.MatchingPort,
		primitives.WorkerService:   cfg.WorkerPort,
	}
}

// staticHosts replaces gossip, with which a new server would first try to join
// the members that a killed one left in the database.
func staticHosts(cfg settings) map[primitives.ServiceName]static.Hosts {
	hosts := map[primitives.ServiceName]static.Hosts{}
	for service, port := range servicePorts(cfg) {
		hosts[service] = static.SingleLocalHost(address(port))
	}
	return hosts
}

func sqlConfig(cfg settings, database string, connections int) *config.SQL {
	return &config.SQL{
		PluginName:      postgresql.PluginNamePGX,
		ConnectProtocol: "tcp",
		ConnectAddr:     address(cfg.PostgresPort),
		User:            cfg.User,
		Password:        cfg.Password,
		DatabaseName:    database,
		MaxConns:        connections,
		MaxIdleConns:    connections,
	}
}

func serverConfig(cfg settings) *config.Config {
	services := map[string]config.Service{}
	for service, port := range servicePorts(cfg) {
		services[string(service)] = config.Service{RPC: config.RPC{GRPCPort: port, BindOnIP: loopback}}
	}
	frontend := address(cfg.FrontendPort)
	return &config.Config{
		Global:   config.Global{Membership: config.Membership{BroadcastAddress: loopback}},
		Services: services,
		Persistence: config.Persistence{
			DefaultStore:     "default",
			VisibilityStore:  "visibility",
			NumHistoryShards: historyShards,
			DataStores: map[string]config.DataStore{
				"default":    {SQL: sqlConfig(cfg, cfg.Database, storeConnections)},
				"visibility": {SQL: sqlConfig(cfg, cfg.VisibilityDatabase, visibilityConnections)},
			},
		},
		ClusterMetadata: &cluster.Config{
			FailoverVersionIncrement: 10,
			MasterClusterName:        clusterName,
			CurrentClusterName:       clusterName,
			ClusterInformation: map[string]cluster.ClusterInformation{
				clusterName: {Enabled: true, InitialFailoverVersion: 1, RPCAddress: frontend},
			},
		},
		DCRedirectionPolicy: config.DCRedirectionPolicy{Policy: "noop"},
		PublicClient:        config.PublicClient{HostPort: frontend},
	}
}

func dynamicConfig() dynamicconfig.StaticClient {
	values := dynamicconfig.StaticClient{
		dynamicconfig.EnableServerVersionCheck.Key(): false,
		// New search attributes reach each service by this background poll, and
		// the first start waits for them. Unlike the force-refresh settings, it
		// adds nothing to a request.
		dynamicconfig.NamespaceCacheRefreshInterval.Key(): 250 * time.Millisecond,
		// Partitions spread a queue over hosts. On one host they only add a hop.
		dynamicconfig.MatchingNumTaskqueueReadPartitions.Key():  1,
		dynamicconfig.MatchingNumTaskqueueWritePartitions.Key(): 1,
		// A visibility row is the dearest write of a workflow. Indexed a second
		// late, a payment that is answered at once needs one instead of two.
		dynamicconfig.VisibilityProcessorMaxPollRPS.Key(): 1,
		dynamicconfig.VisibilityTaskBatchSize.Key():       1000,
		// By default a shard commits one write at a time, so that the disk's
		// flush time would cap the rate of workflows.
		dynamicconfig.ShardIOConcurrency.Key(): storeConnections / historyShards,
		// The default of 128,000 keeps an hour of closed workflows in memory, which
		// GOGC=400 makes about 4 GB for each 20,000 payments.
		dynamicconfig.HistoryCacheHostLevelMaxSize.Key(): 4000,
	}
	for _, limit := range []dynamicconfig.GenericSetting{
		dynamicconfig.FrontendRPS,
		dynamicconfig.FrontendMaxNamespaceRPSPerInstance,
		dynamicconfig.FrontendMaxNamespaceVisibilityRPSPerInstance,
		dynamicconfig.FrontendNamespaceReplicationInducingAPIsRPS,
		dynamicconfig.FrontendGlobalNamespaceNamespaceReplicationInducingAPIsRPS,
		dynamicconfig.FrontendPersistenceMaxQPS,
		dynamicconfig.HistoryRPS,
		dynamicconfig.HistoryPersistenceMaxQPS,
		dynamicconfig.MatchingRPS,
		dynamicconfig.MatchingPersistenceMaxQPS,
	} {
		values[limit.Key()] = unthrottled
	}
	return values
}
