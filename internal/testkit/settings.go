package testkit

import "strings"

// Settings turns name=value pairs into a stream config. A later pair overrides an earlier one.
func Settings(pairs ...string) map[string]string {
	settings := map[string]string{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		settings[name] = value
	}
	return settings
}
