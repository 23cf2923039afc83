package engine

import (
	"strings"

	"github.com/gamaydb/gamay/engine/fault"
	"github.com/gamaydb/gamay/internal/sql"
)

// ownOptions are the query options that Gamay acts on.
const ownOptions = `dialect timeZone timeoutMs maxStalenessMs enableNullHandling useMultistageEngine useStarTree skipUpsert maxExecutionThreads
	autoRewriteAggregationType explainPlanVerbose exactTypes trace clientQueryId getCursor cursorNumRows wideNumbers
	spillThresholdBytes distribution maxRows columnRoles readOnly`

// pinotOptions are those that only tune Pinot, or that its clients send. They change no answer here.
const pinotOptions = `accurateGroupByWithoutOrderBy AndScanReordering applicationName chunkSizeExtractFinalResult database
	dropResults errorOnNumGroupsLimit excludeVirtualColumns explainAskingServers extraPassiveTimeoutMs
	filteredAggregationsSkipEmptyGroups groupByMode groupTrimThreshold ignoreMissingSegments inferInvalidSegmentPartition
	inferPartitionHint inferRealtimeSegmentPartition inPredicateLookupAlgorithm inPredicatePreSorted inPredicateSortThreshold
	isSecondaryWorkload joinOverflowMode liteModeLeafStageFanOutAdjustedLimit liteModeLeafStageLimit liteModeServerStageLimit
	maxInitialResultHolderCapacity maxQueryResponseSizeBytes maxRowsInJoin maxRowsInWindow maxServerResponseSizeBytes
	maxStreamingPendingBlocks minBrokerGroupTrimSize minInitialIndexedTableCapacity minSegmentGroupTrimSize minServerGroupTrimSize
	mseMaxInitialResultHolderCapacity mseMinGroupTrimSize multiStageLeafLimit numGroupsLimit numGroupsWarningLimit
	numReplicaGroupsToQuery numThreadsExtractFinalResult optimizeMaxInitialResultHolderCapacity orderByAlgorithm
	orderedPreferredPools orderedPreferredReplicas preserveType regexDictSizeThreshold responseFormat routingOptions runInBroker
	scanStarTreeNodes serverReturnFinalResult serverReturnFinalResultKeyUnpartitioned skipIndexes skipPlannerRules
	skipUnavailableServers skipUpsertView sortAggregateLimitThreshold sortAggregateSingleThreadedNumSegmentsThreshold
	stageParallelism traceRuleProductions upsertViewFreshnessMs useBrokerPruning useFixedReplica useLeafServerForIntermediateStage
	useLiteMode useMSEToFillEmptyResponseSchema usePhysicalOptimizer usePlannerRules useScanReorderOpt useSpools windowOverflowMode
	workloadName`

var (
	optionNames  = strings.Fields(ownOptions + " " + pinotOptions)
	knownOptions = func() map[string]bool {
		known := map[string]bool{}
		for _, name := range optionNames {
			known[strings.ToLower(name)] = true
		}
		return known
	}()
)

// checkOptionName refuses a name, in lower case, that neither Gamay nor Pinot knows. A slip would otherwise go unseen.
func checkOptionName(name string) error {
	if knownOptions[name] {
		return nil
	}
	if nearest, ok := sql.Nearest(name, optionNames); ok {
		return fault.New(fault.Validation, "unknown query option %.80s: did you mean %s?", name, nearest)
	}
	return fault.New(fault.Validation, "unknown query option %.80s: use one of %s", name, strings.Join(strings.Fields(ownOptions), ", "))
}
