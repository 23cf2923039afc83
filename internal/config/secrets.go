package config

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gamaydb/gamay/internal/secret"
)

// Mask stands in for a secret in replies and logs.
const Mask = secret.Mask

var (
	secretKey = regexp.MustCompile(`(?i)password|passwd|secret|token$|` +
		`jaas\.config|user\.info|keystore\.key$|(access|account|api|private|subscription).?key|authparams|` +
		`authorization$|passphrase|credentials?$|connection.?string|cookie$`)
	// hostKey matches the keys that decide who is sent a secret, and whether in the clear.
	hostKey = regexp.MustCompile(`(?i)broker\.list|bootstrap\.servers|endpoint|url$|uri$|region$|host|` +
		`security\.protocol|truststore|trustcerts`)
	// addressKey matches the keys whose whole value is one address or several.
	addressKey = regexp.MustCompile(`(?i)broker\.list|bootstrap\.servers|endpoint$|ur[li]s?$`)
	variable   = regexp.MustCompile(`\$\{([A-Za-z_]\w*)(?::([^}]*))?\}`)
	bareName   = regexp.MustCompile(`^\$\{\w+\}$`)
)

// mapTexts copies a JSON value, replacing each scalar with what change makes of it.
func mapTexts(path, key string, value any, change func(path, key, text string) string) any {
	switch value := value.(type) {
	case nil:
		return nil
	case map[string]any:
		fields := make(map[string]any, len(value))
		for k, v := range value {
			fields[k] = mapTexts(path+"/"+k, k, v, change)
		}
		return fields
	case []any:
		list := make([]any, len(value))
		for i, v := range value {
			list[i] = mapTexts(path+"/"+strconv.Itoa(i), key, v, change)
		}
		return list
	default:
		text := fmt.Sprint(value)
		if changed := change(path, key, text); changed != text {
			return changed
		}
		return value
	}
}

// rewrite returns a copy of the table's JSON in which change has been applied to every scalar.
func (t *Table) rewrite(change func(path, key, text string) string) map[string]any {
	fields, _ := mapTexts("", "", t.json, change).(map[string]any)
	return fields
}

// byColumn matches the paths whose last key is a column's name, which may be "token" without holding a secret.
var byColumn = regexp.MustCompile(`/(partialUpsertStrategies|prefixesToRename)/`)

func maskSecret(path, key, text string) string {
	if secretKey.MatchString(key) && text != "" && !bareName.MatchString(text) && !byColumn.MatchString(path) {
		return Mask
	}
	if addressKey.MatchString(key) {
		return secret.InAddress(text)
	}
	return secret.InText(text)
}

func redact(key string, value any) any { return mapTexts("", key, value, maskSecret) }

// Redacted returns the config for showing, as a value to marshal: passwords, tokens and keys are masked.
func (t *Table) Redacted() map[string]any { return t.rewrite(maskSecret) }

// KeepSecrets returns t with each masked secret put back from stored, so that a config can be fetched, edited and
// sent back. If an address has changed too, it fails: the secret would go to a host that its owner did not choose.
// For a new table, stored is nil.
func (t *Table) KeepSecrets(stored *Table) (*Table, error) {
	before := map[string]string{}
	if stored != nil {
		stored.rewrite(func(path, _, text string) string { before[path] = text; return text })
	}
	var masked, unknown string
	fields := t.rewrite(func(path, key, text string) string {
		if !strings.Contains(text, Mask) || text == before[path] {
			return text
		}
		if maskSecret(path, key, before[path]) == text {
			masked = key
			return before[path]
		}
		if standsForSecret(path, key, text) {
			unknown = key
		}
		return text
	})
	if unknown != "" {
		return nil, fmt.Errorf("table config: %s is masked, and no secret is stored for it: send the real value", unknown)
	}
	if masked == "" {
		return t, nil
	}
	merged, err := readTable(newDocument(fields))
	if err != nil {
		return nil, err
	}
	if host := changedHost(stored, merged); host != "" {
		return nil, fmt.Errorf("table config: %s has changed, so %s must be sent again", host, masked)
	}
	return merged, nil
}

// standsForSecret reports whether text has a mask in a place where a secret belongs.
func standsForSecret(path, key, text string) bool {
	if secretKey.MatchString(key) {
		return text == Mask
	}
	const probe = "\x00probe"
	return strings.Count(maskSecret(path, key, strings.ReplaceAll(text, Mask, probe)), probe) < strings.Count(text, Mask)
}

// changedHost returns a key that names a host and differs between two configs, if there is one.
func changedHost(a, b *Table) string {
	type setting struct{ path, key, text string }
	counts := map[setting]int{}
	for _, t := range []*Table{a, b} {
		t.rewrite(func(path, key, text string) string {
			if hostKey.MatchString(key) && !secretKey.MatchString(key) || key == "streamType" {
				counts[setting{path, key, text}]++
			}
			return text
		})
	}
	changed := ""
	for s, n := range counts {
		if n == 1 {
			changed = max(changed, s.key)
		}
	}
	return changed
}

// Expand returns t with each ${NAME} or ${NAME:default} in its stream map replaced. lookup must know only the
// variables that the operator exposes. The result is for connecting, never for storing or showing.
func (t *Table) Expand(lookup func(name string) (string, bool)) (*Table, error) {
	var missing string
	fields := t.rewrite(func(path, _, text string) string {
		if !strings.Contains(path, "/streamConfig") {
			return text
		}
		return variable.ReplaceAllStringFunc(text, func(reference string) string {
			parts := variable.FindStringSubmatch(reference)
			if value, ok := lookup(parts[1]); ok {
				return value
			}
			if !strings.Contains(reference, ":") {
				missing = max(missing, reference)
			}
			return parts[2]
		})
	})
	if missing != "" {
		return nil, fmt.Errorf("table config: %s is not among the variables that this server exposes to configs", missing)
	}
	return readTable(newDocument(fields))
}
