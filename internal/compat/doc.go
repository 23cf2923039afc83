// Package compat holds every build to what release 1 promised, which docs/compatibility.md states. It has only tests.
//
// testdata/v1 has lists of what is exported, and data that release 1 wrote. With -update the tests add to the lists,
// and write the goldens that are missing. They never take a line away or replace a golden.
package compat
