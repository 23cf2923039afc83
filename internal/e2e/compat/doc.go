// Package compat holds every build to the two promises of docs/compatibility.md. It has only tests.
//
// testdata/v1 has data that release 1 wrote, and lists of the routes, flags and fields that it documented.
// With -update the tests add to the lists, and write the goldens that are missing. They never take a line away or
// replace a golden.
package compat
