package httpapi

import (
	"strconv"
	"strings"
	"time"

	"github.com/gamaydb/gamay/internal/config"
	"github.com/gamaydb/gamay/internal/refusal"
)

// tableName is a table as a request names it.
type tableName struct {
	Raw  string
	Type config.TableType // empty if both halves are meant
}

func (t tableName) String() string {
	if t.Type == "" {
		return t.Raw
	}
	return config.JoinName(t.Raw, t.Type)
}

// tableCalled returns a table, narrowed to one half by its suffix or by an argument.
func (r *request) tableCalled(name string) tableName {
	raw, suffix := config.SplitName(name)
	asked := r.tableType()
	if suffix == "" {
		return tableName{raw, asked}
	}
	if asked != "" && asked != suffix {
		r.fault(refusal.Invalid.Errorf("table %s is not of type %s", name, asked))
	}
	return tableName{raw, suffix}
}

// tableType reads the argument that Pinot spells type on some routes and tableType on others.
func (r *request) tableType() config.TableType {
	for _, name := range []string{"type", "tableType"} {
		if r.arg(name) != "" {
			return parseArg(r, name, "", "OFFLINE or REALTIME", config.ParseTableType)
		}
	}
	return ""
}

func (r *request) arg(name string) string { return string(r.http.QueryArgs().Peek(name)) }

// list returns an argument's values, whether it is repeated or joined by commas.
func (r *request) list(name string) (values []string) {
	for _, joined := range r.http.QueryArgs().PeekMulti(name) {
		for value := range strings.SplitSeq(string(joined), ",") {
			value = strings.TrimSpace(value)
			if value != "" {
				values = append(values, value)
			}
		}
	}
	return values
}

func (r *request) required(name string) string {
	value := r.arg(name)
	if value == "" {
		r.fault(refusal.Invalid.Errorf("the argument %s is required", name))
	}
	return value
}

func (r *request) flag(name string, absent bool) bool {
	return parseArg(r, name, absent, "true or false", strconv.ParseBool)
}

func (r *request) integer(name string, absent int64) int64 {
	return parseArg(r, name, absent, "a whole number", func(text string) (int64, error) { return strconv.ParseInt(text, 10, 64) })
}

func parseArg[T any](r *request, name string, absent T, want string, parse func(string) (T, error)) T {
	text := r.arg(name)
	if text == "" {
		return absent
	}
	value, err := parse(text)
	if err != nil {
		r.fault(refusal.Invalid.Errorf("the argument %s is %q, but must be %s", name, text, want))
	}
	return value
}

func (r *request) fault(err error) {
	if r.faulty == nil {
		r.faulty = err
	}
}

// orFault returns the fault in the arguments if there is one, and otherwise err.
func (r *request) orFault(err error) error {
	if r.faulty != nil {
		return r.faulty
	}
	return err
}

// retention reads how long deleted files are to be kept. It is nil if the table's config is to decide.
func (r *request) retention() *time.Duration {
	return parseArg(r, "retention", nil, "a period such as 0d, 12h or 7d", func(text string) (*time.Duration, error) {
		period, err := config.ParsePeriod(text)
		return &period, err
	})
}
