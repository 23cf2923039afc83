package expr

import (
	"net/url"
	"testing"
)

func TestQueryEscapesAreThoseOfTheStandardLibrary(t *testing.T) {
	texts := []string{"", "a b&c", "%", "%4", "%41", "%4g", "%+1", "%_1", "100%25+ü"}
	for c := range 256 {
		texts = append(texts, string([]byte{byte(c)}))
	}
	for _, text := range texts {
		if got := string(appendQueryEscaped(nil, text)); got != url.QueryEscape(text) {
			t.Errorf("%q is escaped as %q", text, got)
		}
		want, wantErr := url.QueryUnescape(text)
		got, err := appendQueryUnescaped(nil, text)
		if (err == nil) != (wantErr == nil) || err == nil && string(got) != want {
			t.Errorf("%q is unescaped as %q, %v", text, got, err)
		}
	}
}
