// Package layers holds the imports of the source to the table in docs/architecture.md. It has only tests.
package layers
