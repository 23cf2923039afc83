// Package yamlerr words the errors of YAML files that hold secrets.
package yamlerr

import (
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// quoting lists the library's errors that quote the file, each with a wording that does not. Keys are not quoted
// either, since the tail of a password with a comma is read as a key.
var quoting = []struct {
	message *regexp.Regexp
	instead string
}{
	{start(`field `), "a key is not known. If it is part of a value with a comma, put that value in quotes"},
	{start(`mapping key `), "a key appears twice"},
	{start(`cannot unmarshal |cannot decode |invalid map key`), "a value has the wrong type"},
	{start(`unknown anchor |anchor `), "a value that starts with * or & needs quotes"},
}

func start(words string) *regexp.Regexp {
	return regexp.MustCompile(`^(?:yaml: )?(line \d+: )?(?:` + words + `)`)
}

// WithoutText returns an error that gives the line and the kind of each mistake in err, but no text of the file.
func WithoutText(err error) error {
	messages := []string{err.Error()}
	if several, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = several.Errors
	}
	var reworded []string
	for _, message := range messages {
		reworded = append(reworded, reword(message))
	}
	return errors.New(strings.Join(reworded, "; "))
}

func reword(message string) string {
	for _, q := range quoting {
		found := q.message.FindStringSubmatch(message)
		if found != nil {
			return found[1] + q.instead
		}
	}
	return message
}
