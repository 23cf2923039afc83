package httpapi

import "github.com/gamaydb/gamay/httpapi/auth"

// route is a method and a path, with who may call it and which node answers it.
type route struct {
	pattern string
	access
	at     place
	handle func(*Server, *request) error
}

// access is the role that a route needs, and what it is needed on.
type access struct {
	needs auth.Role
	scope scope
}

type scope uint8

const (
	// onServer needs the role on the server and on every table.
	onServer scope = iota
	// onPathTable needs it on the table in the path's first placeholder.
	onPathTable
	// onSomeTable needs it on any table. The handler then checks, or filters by, the tables that it touches.
	onSomeTable
	public
	// betweenNodes needs the cluster's secret in place of a user.
	betweenNodes
)

// place is the role of the node that answers a route. Any other node forwards the request to it.
type place string

const (
	anyNode   place = ""
	theLeader place = "controller"
	aBroker   place = "broker"
	theLog    place = "server" // the one that has the push log of the table in the path
)

// Only querySome and queryTable admit a user who sees just a part of a table. Give them to a route only if all that it
// tells of a table comes from the engine, through asCaller, or is its name.
var (
	anyone      = access{auth.None, public}
	node        = access{auth.None, betweenNodes}
	querySome   = access{auth.Limited, onSomeTable}
	queryTable  = access{auth.Limited, onPathTable}
	readSome    = access{auth.Read, onSomeTable}
	readTable   = access{auth.Read, onPathTable}
	readAll     = access{auth.Read, onServer}
	ingestSome  = access{auth.Ingest, onSomeTable}
	ingestTable = access{auth.Ingest, onPathTable}
	adminSome   = access{auth.Admin, onSomeTable}
	adminTable  = access{auth.Admin, onPathTable}
	adminAll    = access{auth.Admin, onServer}
)

// routes lists the whole API. openapi.yaml describes the same list, and a test holds the two together.
func routes() []route {
	return []route{
		{"GET /", anyone, anyNode, (*Server).consolePage},
		{"GET /console/{file}", anyone, anyNode, (*Server).consoleFile},
		{"GET /console/vendor/{file}", anyone, anyNode, (*Server).consoleLibrary},
		{"GET /health", anyone, anyNode, (*Server).health},
		{"GET /version", querySome, anyNode, (*Server).version},
		{"GET /metrics", readAll, anyNode, (*Server).metrics},
		{"GET /openapi.yaml", querySome, anyNode, (*Server).openAPI},
		{"GET /debug/pprof/{profile}", adminAll, anyNode, (*Server).profile},
		{"POST /node/{operation}", node, anyNode, (*Server).nodeCall},

		{"POST /query/sql", querySome, aBroker, (*Server).query},
		{"GET /query/sql", querySome, aBroker, (*Server).query},
		{"POST /sql", querySome, aBroker, (*Server).controllerQuery},
		{"GET /sql", querySome, aBroker, (*Server).controllerQuery},
		{"POST /query", querySome, aBroker, (*Server).multiStageQuery},
		{"GET /query", querySome, aBroker, (*Server).multiStageQuery},
		{"POST /validateMultiStageQuery", querySome, aBroker, (*Server).validateQuery},
		{"GET /queries", querySome, aBroker, (*Server).runningQueries},
		{"GET /queries/slow", querySome, aBroker, (*Server).slowQueries},
		{"DELETE /query/{id}", querySome, aBroker, (*Server).cancelQuery},
		{"DELETE /clientQuery/{id}", querySome, aBroker, (*Server).cancelClientQuery},
		{"GET /responseStore", querySome, aBroker, (*Server).listCursors},
		{"GET /responseStore/{id}", querySome, anyNode, withCursor((*Server).describeCursor)},
		{"GET /responseStore/{id}/results", querySome, anyNode, withCursor((*Server).cursorPage)},
		{"DELETE /responseStore/{id}", querySome, anyNode, withCursor((*Server).deleteCursor)},
		{"GET /debug/routingTable/{table}", readTable, anyNode, (*Server).routingTable},

		{"GET /schemas", querySome, anyNode, (*Server).listSchemas},
		{"POST /schemas", adminSome, theLeader, (*Server).addSchema},
		{"POST /schemas/validate", adminSome, theLeader, (*Server).validateSchema},
		{"GET /schemas/{table}", queryTable, anyNode, (*Server).getSchema},
		{"PUT /schemas/{table}", adminTable, theLeader, (*Server).updateSchema},
		{"DELETE /schemas/{table}", adminTable, theLeader, (*Server).deleteSchema},

		{"GET /tables", querySome, anyNode, (*Server).listTables},
		{"POST /tables", adminSome, theLeader, (*Server).addTable},
		{"POST /tables/validate", adminSome, theLeader, (*Server).validateTable},
		{"GET /tables/{table}", readTable, anyNode, (*Server).getTable},
		{"PUT /tables/{table}", adminTable, theLeader, (*Server).updateTable},
		{"DELETE /tables/{table}", adminTable, theLeader, (*Server).deleteTable},
		{"GET /tables/{table}/schema", queryTable, anyNode, (*Server).getSchema},
		{"GET /tables/{table}/tiers", readTable, anyNode, (*Server).tableTiers},
		{"GET /tables/{table}/size", readTable, anyNode, (*Server).tableSize},
		{"GET /tables/{table}/metadata", readTable, anyNode, (*Server).tableMetadata},
		{"GET /tables/{table}/health", readTable, anyNode, (*Server).tableHealth},
		{"GET /tables/{table}/idealstate", readTable, anyNode, (*Server).idealState},
		{"GET /tables/{table}/externalview", readTable, anyNode, (*Server).externalView},

		{"GET /tableConfigs", readSome, anyNode, (*Server).listBundles},
		{"POST /tableConfigs", adminSome, theLeader, (*Server).addBundle},
		{"POST /tableConfigs/validate", adminSome, theLeader, (*Server).validateBundle},
		{"GET /tableConfigs/{table}", readTable, anyNode, (*Server).getBundle},
		{"PUT /tableConfigs/{table}", adminTable, theLeader, (*Server).updateBundle},
		{"DELETE /tableConfigs/{table}", adminTable, theLeader, (*Server).deleteBundle},

		{"POST /ingest/{table}", ingestTable, theLog, (*Server).push},
		{"POST /tables/{table}/replaceRange", adminTable, theLeader, (*Server).replaceRange},
		{"POST /ingestFromFile", ingestSome, theLeader, (*Server).ingestFromFile},
		{"POST /ingestFromURI", adminAll, theLeader, (*Server).ingestFromURI},
		{"POST /segments", ingestSome, theLeader, (*Server).uploadSegment},
		{"POST /v2/segments", ingestSome, theLeader, (*Server).uploadSegment},

		{"GET /segments/{table}", readTable, anyNode, (*Server).listSegments},
		{"DELETE /segments/{table}", adminTable, theLeader, (*Server).deleteSegments},
		{"DELETE /segments/{table}/choose", adminTable, theLeader, (*Server).deleteSegmentsByTime},
		{"GET /segments/{table}/metadata", readTable, anyNode, (*Server).allSegmentMetadata},
		{"GET /segments/{table}/deleted", readTable, anyNode, (*Server).deletedSegments},
		{"GET /segments/{table}/lineage", readTable, anyNode, (*Server).lineage},
		{"POST /segments/{table}/startReplaceSegments", ingestTable, theLeader, (*Server).startReplace},
		{"POST /segments/{table}/endReplaceSegments", ingestTable, theLeader, (*Server).endReplace},
		{"POST /segments/{table}/revertReplaceSegments", ingestTable, theLeader, (*Server).revertReplace},
		{"POST /segments/{table}/reload", adminTable, theLeader, (*Server).reloadTable},
		{"GET /segments/segmentReloadStatus/{job}", readSome, anyNode, (*Server).reloadStatus},
		{"GET /segments/{table}/{segment}", readTable, theLeader, (*Server).downloadSegment},
		{"DELETE /segments/{table}/{segment}", adminTable, theLeader, (*Server).deleteSegment},
		{"GET /segments/{table}/{segment}/metadata", readTable, anyNode, (*Server).segmentMetadata},
		{"POST /segments/{table}/{segment}/reload", adminTable, theLeader, (*Server).reloadSegment},
		{"POST /segments/{table}/{segment}/restore", adminTable, theLeader, (*Server).restoreSegment},

		{"POST /tables/{table}/pauseConsumption", adminTable, theLeader, (*Server).pause},
		{"POST /tables/{table}/resumeConsumption", adminTable, theLeader, (*Server).resume},
		{"GET /tables/{table}/pauseStatus", readTable, anyNode, (*Server).pauseStatus},
		{"POST /tables/{table}/forceCommit", adminTable, theLeader, (*Server).forceCommit},
		{"GET /tables/forceCommitStatus/{job}", readSome, anyNode, (*Server).forceCommitStatus},
		{"GET /tables/{table}/consumingSegmentsInfo", readTable, anyNode, (*Server).consumingSegments},
		{"GET /tables/{table}/partitions", readTable, anyNode, (*Server).partitions},
		{"DELETE /tables/{table}/losses", adminTable, theLeader, (*Server).acceptLosses},
		{"GET /tables/{table}/rejectedMessages", readTable, anyNode, (*Server).rejectedMessages},
		{"POST /reingestSegment/{segment}", adminAll, anyNode, (*Server).reingest},

		{"POST /tables/{table}/timeBoundary", adminTable, theLeader, (*Server).setBoundary},
		{"DELETE /tables/{table}/timeBoundary", adminTable, theLeader, (*Server).removeBoundary},
		{"GET /debug/timeBoundary/{table}", readTable, anyNode, (*Server).boundary},

		{"GET /v2/brokers", querySome, anyNode, (*Server).allBrokers},
		{"GET /v2/brokers/tables", querySome, anyNode, (*Server).brokersByTable},
		{"GET /v2/brokers/tables/{table}", queryTable, anyNode, (*Server).tableBrokers},
		{"GET /v2/brokers/tenants", querySome, anyNode, (*Server).brokersByTenant},
		{"GET /v2/brokers/tenants/{tenant}", querySome, anyNode, (*Server).tenantBrokers},
		{"GET /tables/livebrokers", querySome, anyNode, (*Server).liveBrokers},
		{"GET /tables/{table}/livebrokers", queryTable, anyNode, (*Server).tableBrokerNames},
		{"GET /tables/{table}/instances", readTable, anyNode, (*Server).tableInstances},
		{"GET /databases", querySome, anyNode, (*Server).databases},
		{"GET /tenants", querySome, anyNode, (*Server).tenants},

		{"GET /cluster/info", readSome, anyNode, (*Server).clusterInfo},
		{"POST /backup", adminAll, theLeader, (*Server).backup},
		{"POST /restore", adminAll, theLeader, (*Server).restoreBackup},
		{"GET /alerts", readSome, theLeader, (*Server).alerts},
		{"GET /instances", readAll, anyNode, (*Server).listInstances},
		{"GET /instances/{instance}", readAll, anyNode, (*Server).getInstance},
		{"PUT /instances/{instance}/state", adminAll, theLeader, (*Server).setInstanceState},
		{"DELETE /instances/{instance}", adminAll, theLeader, (*Server).removeInstance},
		{"POST /tables/{table}/rebalance", adminTable, theLeader, (*Server).rebalance},
		{"GET /rebalanceStatus/{job}", readSome, theLeader, (*Server).rebalanceStatus},
		{"GET /tasks", readSome, theLeader, (*Server).listTasks},
		{"GET /periodictask/names", readSome, theLeader, (*Server).taskNames},
		{"GET /periodictask/run", adminAll, theLeader, (*Server).runTask},
	}
}
