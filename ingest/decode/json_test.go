package decode

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"
)

// standard returns what encoding/json makes of text, with numbers as written.
func standard(text []byte) (value any, ok bool) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return value, decoder.Decode(&value) == nil && json.Valid(text)
}

// asObject returns a record as standard would.
func asObject(t testing.TB, r *Record) map[string]any {
	t.Helper()
	object := map[string]any{}
	for slot, v := range r.Values {
		if v.Kind == Null {
			continue
		}
		value, ok := standard(v.AppendJSON(nil))
		object[r.Names[slot]] = value
		if !ok {
			t.Fatalf("%s is not JSON", v.AppendJSON(nil))
		}
	}
	return object
}

// FuzzJSONAgreesWithTheStandardLibrary decodes two texts in turn, so that the second meets the first's guesses.
func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	seeds := []string{
		`{"a":1,"b":"x","long_enough_to_need_a_call":null,"c":123456789012345,"d":1234567890123456789012,"padding":true}`,
		`{ "b" : [1, {"c": "\u00e9\ud83d\ude00\ud800"}], "a": -0.5e+3, "a": 12345678.5, "e\n": 12e5, "z": 0, "pad":"       "}`,
		`{"a":01}`, `{"a":1,}`, `{"a":"\x"}`, `{"a":[1,]}`, "{\"a\":\"\t\"}", `{"a":1.}`,
		`{"a"}`, `{}`, `{"a":tru}`, `{"a":12x,"padding":"    "}`,
	}
	for _, first := range seeds {
		for _, second := range seeds {
			f.Add(first, second)
		}
	}
	f.Fuzz(func(t *testing.T, first, second string) {
		record := &Record{Open: true}
		decoder := NewJSON(record, "")
		for _, text := range []string{first, second} {
			record.Reset()
			err := decoder.Decode(text)
			if strings.Contains(text, "NaN") || strings.Contains(text, "Infinity") ||
				strings.Count(text, "[")+strings.Count(text, "{") > maxDepth {
				continue
			}
			value, ok := standard([]byte(text))
			want, isObject := value.(map[string]any)
			if ok = ok && utf8.ValidString(text); (err == nil) != (ok && isObject) || IsJSON(text) != ok {
				t.Fatalf("%q gave %v, but valid is %t", text, err, ok)
			}
			for key, member := range want {
				if member == nil {
					delete(want, key)
				}
			}
			if got := asObject(t, record); err == nil && !reflect.DeepEqual(got, want) {
				t.Fatalf("%q gave %v, want %v", text, got, want)
			}
		}
	})
}

func TestDigitsAgreesWithStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 100_000 {
		text := make([]byte, r.IntN(20))
		for i := range text {
			text[i] = byte('0' + r.IntN(10))
			if r.IntN(30) == 0 {
				text[i] = byte(r.IntN(256))
			}
		}
		want, err := strconv.ParseUint(string(text), 10, 63)
		if got, ok := Digits(string(text)); ok != (err == nil && len(text) <= 18) || ok && got != int64(want) {
			t.Fatalf("%q gave %d, %t", text, got, ok)
		}
	}
}

func TestKeysThatAreDataDoNotFillMemory(t *testing.T) {
	record := new(Record)
	slot, decoder := record.Want("kept"), NewJSON(record, "")
	for i := range 2 * maxKeys {
		if err := decoder.Decode(fmt.Sprintf(`{"user%d": 1, "kept": %[1]d}`, i)); err != nil || record.Values[slot].String() != strconv.Itoa(i) {
			t.Fatal(record.Values[slot], err)
		}
	}
	if len(decoder.keys) > maxKeys {
		t.Errorf("%d keys are remembered", len(decoder.keys))
	}
}

func TestExactNameOutranksALooseOne(t *testing.T) {
	record := &Record{Loose: true}
	slot, decoder := record.Want("user_id"), NewJSON(record, "")
	for text, want := range map[string]string{`{"User ID": 1}`: "1", `{"userId": 1, "user_id": 2}`: "2", `{"user_id": 2, "userId": 1}`: "2"} {
		record.Reset()
		if err := decoder.Decode(text); err != nil || record.Values[slot].String() != want {
			t.Errorf("%s gave %s, %v", text, &record.Values[slot], err)
		}
	}
}

func TestDeepNestingIsRefused(t *testing.T) {
	err := NewJSON(new(Record), "").Decode(`{"a":` + strings.Repeat("[", 1<<20))
	if err == nil || !strings.Contains(err.Error(), "nested more than") {
		t.Error(err)
	}
}
