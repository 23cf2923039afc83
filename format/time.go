package format

import "time"

// IsTime reports whether t is DATE, TIMESTAMP or TIMESTAMP(6).
func (t Type) IsTime() bool { return t == Timestamp || t == TimestampMicros || t == Date }

const secondsPerDay = 24 * 60 * 60

// Time returns the time in UTC that a DATE, TIMESTAMP or TIMESTAMP(6) stands for. A date is its midnight.
func (v Value) Time() time.Time {
	switch v.Type {
	case Date:
		return time.Unix(v.Int*secondsPerDay, 0).UTC()
	case TimestampMicros:
		return time.UnixMicro(v.Int).UTC()
	}
	return time.UnixMilli(v.Int).UTC()
}

// TimeValue undoes [Value.Time], and drops what is finer than t. A DATE is the day in the moment's own location.
func TimeValue(t Type, moment time.Time) Value {
	switch t {
	case Date:
		year, month, day := moment.Date()
		return Value{Type: t, Int: time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix() / secondsPerDay}
	case TimestampMicros:
		return Value{Type: t, Int: moment.UnixMicro()}
	}
	return Value{Type: t, Int: moment.UnixMilli()}
}
