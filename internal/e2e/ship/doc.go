// Package ship checks what is shipped: the ways to install Gamay, its platforms, and the files in examples.
// It holds only tests, under the tag integration.
package ship
