// Package upkeep tests merges, compaction and rollups on a whole node, as a user meets them: no answer may change, and
// no crash may lose, double or bring back a row.
//
// GAMAY_FAULT_STRIDE=1 crashes the node at every operation on its disk, where the default is a sample. GAMAY_SEEDS sets
// the number of random histories.
package upkeep
