// Package diskfaults takes a lone node through a scenario, and breaks its disk at one operation after another. The
// scenario leads from the first start through DELETE, ALTER, rewrites, PURGE, a spill, a cursor and the cold tier to a restored
// backup. Nothing that was acknowledged may be lost or doubled, errors must name their cause, answers must be right or
// flagged, and the node must go on by itself once the disk works again.
//
// GAMAY_FAULT_STRIDE=1 tries every operation, where the default is a sample. GAMAY_SMALL_DISKS lists folders, separated
// as in PATH, each on a filesystem of a few megabytes that the test may really fill.
package diskfaults
