// Package soak keeps a gamay process busy with ingest, queries, seals, reloads, deletes and table drops at once.
// It checks every answer, and that nothing which the process holds grows. It reads /proc, so it runs on Linux.
//
// GAMAY_SOAK sets the duration, such as 1h. If GAMAY_TEST_KAFKA names a broker, it replaces the one in process.
package soak
