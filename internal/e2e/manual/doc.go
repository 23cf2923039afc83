// Package manual checks the links of the README and the manual. It has only tests.
package manual
