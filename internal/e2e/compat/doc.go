// Package compat holds every build to the two promises of docs/compatibility.md. It has only tests.
//
// A folder of testdata has data that a release wrote, and lists of the routes, flags and fields that it added.
// With -update the tests write testdata/v2 again, which is right only until release 2 is out. Of testdata/v1 they write
// only a golden that is missing, for which GAMAY_TEST_BINARY must name release 1.
package compat
