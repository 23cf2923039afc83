// Package exchange tests that a query sees one snapshot, and that servers which share its work answer as one node does.
package exchange
