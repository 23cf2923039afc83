// Package ingest turns files and streams into segments. This package loads files, infers tables from them and
// rebuilds segments; package live consumes the streams that packages stream and sources describe.
package ingest
