package decode

import (
	"encoding/base64"
	"fmt"

	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/internal/timefmt"
)

// connectConverter turns values as Kafka Connect writes them in JSON into what they stand for.
type connectConverter struct{ record *Record }

// typeInDoubt is the error for a value without a schema that has several readings.
type typeInDoubt struct{ problem, choices string }

func (e *typeInDoubt) Error() string { return e.problem }

func (c connectConverter) convert(v *Value, t *connectType) (err error) {
	isNumeric := t.kind == connectDecimal || t.kind == likelyDecimal || t.kind == likelyNumber
	switch {
	case t.kind == connectPlain || v.Kind == Null:
	case v.IsArray():
		return c.convertElements(v, t)
	case t.kind == connectTime || t.kind == likelyTime:
		return convertTime(v, t)
	case isNumeric && v.IsObject():
		return c.convertVariableDecimal(v)
	case v.Kind != Text:
	case isNumeric:
		return c.convertDecimal(v, t)
	default:
		v.Kind = Bytes
		v.Text, err = c.fromBase64(v.Text)
	}
	return err
}

func (c connectConverter) convertElements(v *Value, t *connectType) error {
	array := []byte{'['}
	var element Value
	for elements := c.record.Elements(v.Text); elements.Next(&element); {
		if err := c.convert(&element, t); err != nil {
			return err
		}
		array = c.record.AppendMember(AppendComma(array), &element)
	}
	v.Text = vector.UnsafeText(append(array, ']'))
	return nil
}

func (c connectConverter) fromBase64(text string) (string, error) {
	raw := c.record.Arena.Alloc(base64.StdEncoding.DecodedLen(len(text)))
	n, err := base64.StdEncoding.Decode(raw, vector.UnsafeBytes(text))
	if err != nil {
		return "", fmt.Errorf("%.80q is not base64", text)
	}
	return vector.UnsafeText(raw[:n]), nil
}

// convertDecimal reads the base64 of an unscaled number. A connector can also be set to send the number as text.
func (c connectConverter) convertDecimal(v *Value, t *connectType) error {
	unscaled, err := c.fromBase64(v.Text)
	isNumber := IsNumber(v.Text) || v.Text == "Infinity"
	switch {
	case t.kind == connectDecimal && err != nil:
		return err
	case t.kind == connectDecimal:
	case err != nil || v.Text == "" || t.kind == likelyNumber && isNumber:
		return nil
	case t.kind == likelyNumber:
		return &typeInDoubt{fmt.Sprintf("%.80q may be a decimal in base64, whose scale is not known", v.Text), "decimal(SCALE) or plain"}
	case isNumber:
		return &typeInDoubt{fmt.Sprintf("%.80q is both a number and a decimal in base64", v.Text), fmt.Sprintf("decimal(%d) or plain", t.scale)}
	}
	*v, err = DecimalValue(unscaled, t.scale, &c.record.Arena)
	return err
}

// convertVariableDecimal reads a decimal that carries its own scale.
func (c connectConverter) convertVariableDecimal(v *Value) error {
	var unscaled Value
	scale, hasScale := int64(0), false
	for key, member := range c.record.Members(v.Text) {
		switch key {
		case "scale":
			scale, hasScale = member.Whole()
		case "value":
			unscaled = member
		}
	}
	if !hasScale || unscaled.Kind != Text {
		return nil // its column will refuse it
	}
	*v = unscaled
	return c.convertDecimal(v, &connectType{kind: connectDecimal, scale: int(scale)})
}

// The counts that reach the year 10000 in each unit, and the milliseconds that reach 2286.
const (
	maxDays, maxSeconds, maxMillis, maxMicros = 3e6, 26e10, 26e13, 26e16
	maxUsualMillis                            = 1e13
)

func convertTime(v *Value, t *connectType) error {
	n, isCount := v.Whole()
	if !isCount {
		return nil
	}
	// Without a schema the size of a count shows its unit, since the units lie a thousand times apart.
	unit := t.unit
	switch size := max(n, -n); {
	case t.kind == connectTime:
	case t.unit > timefmt.Milliseconds && size < maxSeconds:
		return nil // it counts what its column does
	case size < maxDays:
		unit = timefmt.Days
	case size < maxUsualMillis:
		unit = timefmt.Milliseconds
	case size < maxMillis && t.unit != timefmt.Microseconds:
		return &typeInDoubt{fmt.Sprintf("%d may count milliseconds or microseconds", n), "one of the two"}
	case size < maxMicros:
		unit = timefmt.Microseconds
	default:
		unit = timefmt.Nanoseconds
	}
	if unit == timefmt.Seconds {
		n, unit = timefmt.Scale(n, 1000), timefmt.Milliseconds
	}
	*v = Value{Kind: Instant, Unit: unit, Int: n}
	return nil
}
