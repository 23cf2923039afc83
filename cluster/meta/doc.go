// Package meta holds what a cluster agrees on: tables, segments, who should hold them, and who does.
//
// Every node reads an immutable [View], which a [Cache] keeps current. Only the leading controller writes. A write
// is one [Change], stored by one atomic operation that updates the records, appends the change to a journal and
// advances the head, provided that the head has not moved. So changes form one sequence, each is decided on the
// state that it applies to, a deposed leader cannot write, and a reader never sees half of one.
//
//	/head                        cluster id, revision, leader
//	/journal/REVISION            the latest changes, which caches follow
//	/schemas/NAME
//	/views/NAME                  what CREATE VIEW stores
//	/members/ID                  the servers that segments may be assigned to
//	/tables/ID/table
//	/tables/ID/spec-N            a schema and a config
//	/tables/ID/partition-N       how far a stream partition has come
//	/tables/ID/segments-N        one of 4,096 buckets of segments
//	/tables/ID/trash-N           the same for deleted ones
//	/tables/ID/lineage-ID        a replacement of segments
//	/tables/ID/job-ID
//	/live/ID                     ephemeral: a running node, see Presence
//	/replicas/RUN-N              ephemeral: a page of the replicas that it holds
//
// Each lasting node holds the Change that would create its records, so storage, journal and backups share one form.
package meta
