package ddl

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/sql"
)

// settings holds the entries of WITH that have yet to be used.
type settings map[string]string

// settingNames lists those of SQL's own, which are in lower case. Any name with a dot is a key of the stream.
var settingNames = strings.Fields(`time_column retention replication dimension config
	stream topic brokers format start_from schema_registry on_duplicate version_column delete_column schema offline`)

// plainStreamKeys are the keys of streams that have no dot.
var plainStreamKeys = []string{"region", "endpoint", "accessKey", "secretKey", "roleArn", "stopOnDecodeError"}

func isStreamKey(name string) bool {
	return strings.Contains(name, ".") || slices.Contains(plainStreamKeys, name)
}

func readSettings(list []sql.Setting) (settings, error) {
	s := settings{}
	for _, setting := range list {
		name := setting.Name
		if !isStreamKey(name) {
			name = strings.ToLower(name)
		}
		_, twice := s[name]
		switch nearest, near := sql.Nearest(name, slices.Concat(settingNames, plainStreamKeys)); {
		case twice:
			return nil, fmt.Errorf("the setting %.80s is given twice", name)
		case isStreamKey(name) || slices.Contains(settingNames, name):
			s[name] = setting.Value
		case near:
			return nil, fmt.Errorf("unknown setting %.80s: did you mean %s?", name, nearest)
		default:
			return nil, fmt.Errorf("unknown setting %.80s: use one of %s, or a key of the stream", name, strings.Join(settingNames, ", "))
		}
	}
	return s, nil
}

func (s settings) take(name string) string {
	value := s[name]
	delete(s, name)
	return value
}

// takeObject returns an empty object for a setting that is absent.
func (s settings) takeObject(name string) (object, error) {
	o, err := parseObject(cmp.Or(s.take(name), "{}"))
	if err != nil {
		return nil, fmt.Errorf("the setting %s: %w", name, err)
	}
	return o, nil
}

// first returns the name of any setting that is left.
func (s settings) first() string { return slices.Min(slices.Collect(maps.Keys(s))) }

// ApplySettings changes the JSON of the config of a table that exists.
func ApplySettings(table map[string]any, list []sql.Setting) error {
	s, err := readSettings(list)
	if err == nil {
		err = s.applyTo(table)
	}
	if err == nil && len(s) > 0 {
		err = fmt.Errorf("the setting %s cannot be changed in this table", s.first())
	}
	return err
}

// applyTo uses the settings that need no schema.
func (s settings) applyTo(table object) error {
	patch, err := s.takeObject("config")
	if err != nil {
		return err
	}
	merge(table, patch)
	segments := open(table, "segmentsConfig")
	if column := s.take("time_column"); column != "" {
		segments["timeColumnName"] = column
	}
	if copies := s.take("replication"); copies != "" {
		segments["replication"] = copies
		delete(segments, "replicasPerPartition")
	}
	if dimension := s.take("dimension"); dimension != "" {
		table["isDimTable"] = dimension
	}
	if retention := s.take("retention"); retention != "" {
		err = setRetention(segments, retention)
	}
	return cmp.Or(err, s.applyToStream(table))
}

type periodUnit struct {
	name   string // in a config
	length time.Duration
}

var (
	periodUnits = []periodUnit{
		{"DAYS", 24 * time.Hour}, {"HOURS", time.Hour}, {"MINUTES", time.Minute}, {"SECONDS", time.Second},
	}
	periodInWords = regexp.MustCompile(`(?i)^(\d{1,6}) *(d|days?|h|hours?|minutes?|seconds?)$`)
)

// setRetention takes no bare number and no m, since a slip in the unit would delete rows.
func setRetention(segments object, text string) error {
	if strings.EqualFold(text, "forever") {
		delete(segments, "retentionTimeUnit")
		delete(segments, "retentionTimeValue")
		return nil
	}
	parts := periodInWords.FindStringSubmatch(text)
	switch {
	case parts == nil || strings.Trim(parts[1], "0") == "":
		return fmt.Errorf("the retention %.40q is neither a period such as '30 days' or '12 hours' nor 'forever'", text)
	case segments["timeColumnName"] == nil:
		return errors.New("retention goes by a column of times: name it with time_column")
	}
	i := slices.IndexFunc(periodUnits, func(u periodUnit) bool { return strings.EqualFold(u.name[:1], parts[2][:1]) })
	segments["retentionTimeUnit"], segments["retentionTimeValue"] = periodUnits[i].name, parts[1]
	return nil
}

// takeRetention undoes setRetention. It leaves alone what that could not have written.
func takeRetention(segments object, table *config.Table) string {
	for _, unit := range periodUnits {
		text := strconv.FormatInt(int64(table.Retention/unit.length), 10) + " " + strings.ToLower(unit.name)
		if table.Retention > 0 && table.Retention%unit.length == 0 && setRetention(maps.Clone(segments), text) == nil {
			_ = setRetention(segments, "forever")
			return text
		}
	}
	return ""
}
