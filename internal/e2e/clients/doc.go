// Package clients runs Pinot's real clients against a live server. It holds only tests, under the tag integration.
//
// The programs are in testdata, each beside the file that pins its client. They need Python, Node.js, and Java with Maven.
package clients
