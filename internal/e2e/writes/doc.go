// Package writes tests on a whole node that a write is stored and seen whole or not at all, and that it lasts.
//
// GAMAY_FAULT_STRIDE=1 crashes the node at every operation on its disk, where the default is a sample.
package writes
