// Package deletion tests DELETE and OPTIMIZE TABLE … PURGE on whole nodes: against a model, on every kind of table.
package deletion
