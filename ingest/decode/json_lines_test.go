package decode

import "testing"

func TestAsLines(t *testing.T) {
	const two = `{"a":1}` + "\n" + `{"a":"x y"}` + "\n"
	for text, want := range map[string]string{
		two:                                   two,
		"\ufeff" + two:                        two,
		"{\"a\":1}\r\nlater damage":           "{\"a\":1}\r\nlater damage",
		`[{"a": 1}, {"a": "x y"}]`:            two,
		`{"a": 1}{"a": "x y"}`:                two,
		"{\n\"a\": 1\n}\n[{\"a\":\n\"x y\"}]": two,
		"[]":                                  "",
		"":                                    "",
		"a,b\n1,2":                            "from line 1 on: invalid character 'a' looking for beginning of value",
		"[{}]\n[{}, 7]":                       `from line 2 on: "7" is no object`,
		`[{"a": 1}, {"a"`:                     "from line 1 on: unexpected EOF",
	} {
		got, err := AsLines([]byte(text))
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("%q gave %q, want %q", text, got, want)
		}
	}
}
