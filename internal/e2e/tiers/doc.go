// Package tiers tests that a table whose old segments lie only in the deep store answers as one on local disks does.
package tiers
