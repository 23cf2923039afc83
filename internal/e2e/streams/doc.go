// Package streams tests and measures realtime tables as a user meets them: a gamay process, a stream
// that misbehaves, and only SQL and the HTTP API to tell what happened.
package streams
