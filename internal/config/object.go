// Package config reads Apache Pinot's schemas and table configs into typed options.
//
// Parsing is lenient, as Pinot's is: numbers and booleans may be written as strings, and a key that nothing
// here acts on is reported rather than refused. The exception is a key whose neglect would change stored data.
// A parsed Schema or Table keeps its JSON, is never modified, and may be shared between goroutines.
package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// document is a config being read. It remembers the first mistake, so that reading needs no error checks.
type document struct {
	root    *object
	objects map[string]*object // by path
	err     error
	// unsupported is a setting that a submitted config is refused for, but that a stored one may hold.
	unsupported error
}

// object is a JSON object that notes which of its keys have been read. An absent object reads as empty.
type object struct {
	doc    *document
	path   string
	fields map[string]any
	read   map[string]bool
}

func parseDocument(data []byte) (*document, error) {
	decoder := json.NewDecoder(bytes.NewReader(bytes.TrimPrefix(data, []byte("\ufeff"))))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return nil, fmt.Errorf("not valid JSON: %w", err)
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, errors.New("not valid JSON: there is more after the first value")
	}
	fields, ok := value.(map[string]any)
	if !ok {
		return nil, errors.New("not a JSON object")
	}
	return newDocument(fields), nil
}

func newDocument(fields map[string]any) *document {
	d := &document{objects: map[string]*object{}}
	d.root = d.object("", fields)
	return d
}

func (d *document) object(path string, fields map[string]any) *object {
	if d.objects[path] == nil {
		d.objects[path] = &object{doc: d, path: path, fields: fields, read: map[string]bool{}}
	}
	return d.objects[path]
}

// unrecognized returns the values that were never read, by JSON pointer. Those that ask for nothing are left out.
func (d *document) unrecognized() map[string]any {
	found := map[string]any{}
	for _, o := range d.objects {
		for key, value := range o.fields {
			if !o.read[key] && !isBlank(value) {
				found[o.path+"/"+key] = redact(key, value)
			}
		}
	}
	return found
}

func isBlank(value any) bool {
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	default:
		return value == nil
	}
}

func (o *object) fail(key, format string, args ...any) {
	if o.doc.err == nil {
		o.doc.err = fmt.Errorf("%s: %s", strings.TrimPrefix(o.path+"/"+key, "/"), fmt.Sprintf(format, args...))
	}
}

// refuse fails if key asks for something, which cannot be ignored without storing other data than the user expects.
func (o *object) refuse(key, advice string) {
	if value := o.get(key); !isBlank(value) && value != false && value != "false" && value != "" {
		o.fail(key, "is not supported, and ignoring it would change the stored data; %s", advice)
	}
}

// refuseOtherClass notes a key that names Java code other than the class that Gamay behaves like.
func (o *object) refuseOtherClass(key, class, advice string) {
	value := o.get(key)
	if value != nil && value != "" && simpleClassName(fmt.Sprint(value)) != class {
		o.doc.unsupported = fmt.Errorf("table config: %s: %v is not supported, and ignoring it would change the stored data; %s",
			strings.TrimPrefix(o.path+"/"+key, "/"), value, advice)
	}
}

// accept marks keys that need no action, because they describe what Gamay does anyway.
func (o *object) accept(keys ...string) {
	for _, key := range keys {
		o.read[key] = true
	}
}

func (o *object) exists() bool        { return o.fields != nil }
func (o *object) has(key string) bool { return o.fields[key] != nil }
func (o *object) keys() []string      { return slices.Sorted(maps.Keys(o.fields)) }

func (o *object) get(key string) any {
	o.read[key] = true
	return o.fields[key]
}

func (o *object) child(key string) *object {
	value := o.get(key)
	fields, ok := value.(map[string]any)
	if !ok && value != nil {
		o.fail(key, "must be an object")
	}
	return o.doc.object(o.path+"/"+key, fields)
}

// list returns the members of an array. A lone value counts as an array of one.
func (o *object) list(key string) []any {
	switch value := o.get(key).(type) {
	case nil:
		return nil
	case []any:
		return value
	default:
		return []any{value}
	}
}

func (o *object) children(key string) (children []*object) {
	for i, value := range o.list(key) {
		fields, ok := value.(map[string]any)
		if !ok {
			o.fail(key, "must be a list of objects")
		}
		children = append(children, o.doc.object(fmt.Sprintf("%s/%s/%d", o.path, key, i), fields))
	}
	return children
}

func (o *object) scalar(key string, value any) string {
	switch value.(type) {
	case nil:
		return ""
	case []any, map[string]any:
		o.fail(key, "must be a string, a number or a boolean")
		return ""
	default:
		return fmt.Sprint(value)
	}
}

func (o *object) text(key string) string { return o.scalar(key, o.get(key)) }

func (o *object) required(key string) string {
	text := o.text(key)
	if text == "" {
		o.fail(key, "is required")
	}
	return text
}

func (o *object) texts(key string) (texts []string) {
	for _, value := range o.list(key) {
		texts = append(texts, o.scalar(key, value))
	}
	return texts
}

func (o *object) textMap(key string) map[string]string {
	child := o.child(key)
	child.accept(child.keys()...)
	return child.peekTexts()
}

// peekTexts returns every member, without counting any as read.
func (o *object) peekTexts() map[string]string {
	texts := make(map[string]string, len(o.fields))
	for _, key := range o.keys() {
		texts[key] = o.scalar(key, o.fields[key])
	}
	return texts
}

// parsed returns the value of key as parse reads it, or absent if there is none.
func parsed[T any](o *object, key string, absent T, parse func(string) (T, error)) T {
	text := strings.TrimSpace(o.text(key))
	if text == "" {
		return absent
	}
	value, err := parse(text)
	if err != nil {
		o.fail(key, "%v", err)
		return absent
	}
	return value
}

func (o *object) flag(key string, absent bool) bool { return parsed(o, key, absent, parseFlag) }
func (o *object) count(key string, absent int) int  { return parsed(o, key, absent, parseCount) }
func (o *object) size(key string) int64             { return parsed(o, key, 0, parseSize) }

func (o *object) number(key string, absent float64) float64 {
	return parsed(o, key, absent, func(text string) (float64, error) {
		f, err := strconv.ParseFloat(text, 64)
		if err != nil || !(f >= 0) || math.IsInf(f, 0) {
			return 0, fmt.Errorf("%q is not a number of zero or more", text)
		}
		return f, nil
	})
}

func (o *object) period(key string, absent time.Duration) time.Duration {
	return parsed(o, key, absent, ParsePeriod)
}

// choice returns the one of choices that key names, in any case.
func choice[T ~string](o *object, key string, absent T, choices ...T) T {
	return parsed(o, key, absent, func(text string) (T, error) {
		for _, c := range choices {
			if strings.EqualFold(text, string(c)) {
				return c, nil
			}
		}
		return absent, fmt.Errorf("%q is not one of %v", text, choices)
	})
}
