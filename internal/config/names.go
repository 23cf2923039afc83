package config

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// TableType tells the two halves of a table apart.
type TableType string

// The table types.
const (
	Offline  TableType = "OFFLINE"
	Realtime TableType = "REALTIME"
)

// ParseTableType reads a table type in any case.
func ParseTableType(text string) (TableType, error) {
	if t := TableType(strings.ToUpper(text)); t == Offline || t == Realtime {
		return t, nil
	}
	return "", fmt.Errorf("%q is not a table type: use OFFLINE or REALTIME", text)
}

// JoinName returns a table's name with its type, such as flights_OFFLINE.
func JoinName(name string, t TableType) string { return name + "_" + string(t) }

// SplitName undoes JoinName. The type is empty if name has none.
func SplitName(name string) (string, TableType) {
	for _, t := range []TableType{Offline, Realtime} {
		if raw, ok := strings.CutSuffix(name, "_"+string(t)); ok {
			return raw, t
		}
	}
	return name, ""
}

// Names become file names, which hold 255 bytes. A segment's adds to its table's, and a file's to its segment's.
const (
	maxTableName   = 128
	maxSegmentName = 200
)

// CheckTableName refuses a name, without its type, that is unsafe in a path, a URL or a segment's name.
func CheckTableName(name string) error {
	if strings.Contains(name, "__") {
		return fmt.Errorf("table name %q holds two underscores in a row, which separate the parts of a segment's name", name)
	}
	if _, t := SplitName(name); t != "" {
		return fmt.Errorf("table name %q ends in a table type", name)
	}
	return checkName("table", name, maxTableName, "_-")
}

// CheckSegmentName refuses a name that is unsafe in a path or a URL.
func CheckSegmentName(name string) error { return checkName("segment", name, maxSegmentName, "_-.+=@") }

func checkName(kind, name string, limit int, punctuation string) error {
	switch {
	case name == "":
		return fmt.Errorf("%s name is empty", kind)
	case len(name) > limit:
		return fmt.Errorf("%s name %.40q... is longer than %d bytes", kind, name, limit)
	case name[0] == '.' || name[0] == '-':
		return fmt.Errorf("%s name %q starts with %q", kind, name, name[:1])
	}
	for _, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r) {
			return fmt.Errorf("%s name %q holds %q: use letters, digits and any of %s", kind, name, r, punctuation)
		}
	}
	return nil
}

func checkColumnName(name string) error {
	switch {
	case strings.TrimSpace(name) != name || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl):
		return fmt.Errorf("column name %q has spaces around it or characters that cannot be printed", name)
	case name == "*" || strings.HasPrefix(name, "$"):
		return fmt.Errorf("column name %q is reserved", name)
	}
	return nil
}
