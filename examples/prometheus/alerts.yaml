# Alert rules for Prometheus. Scrape /metrics of every node under the job name gamay, and list this file in rule_files.
# The rules assume one cluster per Prometheus. Their thresholds are starting points.
# docs/monitoring.md says what each metric means, and what to do.

groups:
  - name: gamay-nodes
    rules:
      - alert: GamayNodeDown
        expr: up{job="gamay"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: GamayNoLeader
        expr: sum(gamay_controllerLeader) != 1 or absent(gamay_controllerLeader)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The cluster does not have exactly one leader, so segments cannot be committed"
      - alert: GamayNeedsAnOperator
        expr: gamay_alerts > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.name }} {{ $labels.table }}: GET /alerts has the details"

  - name: gamay-queries
    rules:
      - alert: GamayQueriesFail
        expr: >-
          sum(rate(gamay_query_failures_total{code!~"100|150|180|190|700|710|720"}[5m]))
          / sum(rate(gamay_query_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Over 1% of queries fail or are incomplete, not counting wrong SQL and denied access"
      - alert: GamayQueriesAreSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(gamay_query_seconds_bucket[5m]))) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "One query in a hundred takes over 2 s: GET /queries/slow lists them"

  - name: gamay-segments
    rules:
      - alert: GamaySegmentsUnavailable
        expr: gamay_segmentsUnavailable > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "No replica serves {{ $value }} segments of {{ $labels.table }}"
      - alert: GamaySegmentsUnderReplicated
        expr: gamay_segmentsUnderReplicated > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Too few replicas serve {{ $value }} segments of {{ $labels.table }}"
      - alert: GamaySegmentsNotInDeepStore
        expr: gamay_segmentMissingDeepStoreLink > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Only replicas hold {{ $value }} segments of {{ $labels.table }}"
      - alert: GamaySegmentsCannotBeBuilt
        expr: gamay_pauselessSegmentsInErrorCount > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No replica manages to build {{ $value }} segments of {{ $labels.table }}"
      - alert: GamaySegmentDamaged
        expr: increase(gamay_segmentsQuarantined[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "A file of {{ $labels.table }} was found damaged, so check the disk of {{ $labels.instance }}"

  - name: gamay-streams
    rules:
      - alert: GamayPartitionNotConsumed
        expr: gamay_missingConsumingSegmentTotalCount > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Nothing consumes {{ $value }} partitions of {{ $labels.table }}"
      - alert: GamayPartitionHeldBack
        expr: gamay_realtimePartitionUnhealthy > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A failure holds back partition {{ $labels.partition }} of {{ $labels.table }}"
      - alert: GamayIngestionLags
        expr: max by (table) (gamay_realtimeIngestionDelayMs) > 5 * 60 * 1000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} is over five minutes behind its stream"
      - alert: GamayMessagesLost
        expr: increase(gamay_streamDataLoss[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "Messages for {{ $labels.table }} expired before they were read"
      - alert: GamayMessagesRejected
        expr: rate(gamay_invalidRealtimeRowsDropped[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Messages for {{ $labels.table }} give no row; the console shows why"
