package secret

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/url"
	"strings"
	"testing"
)

var urls = map[string]string{
	"https://registry:8081/a@b/c":                      "https://registry:8081/a@b/c",
	"pulsar://a:6650,b:6650":                           "pulsar://a:6650,b:6650",
	"http://[::1]:80/x":                                "http://[::1]:80/x",
	"https://me:hush@registry":                         "https://me:*****@registry",
	"http://hush@host/path":                            "http://*****@host/path",
	"http://hush:@host":                                "http://*****@host",
	"http://hush:***@host":                             "http://*****@host",
	"https://hush:x-oauth-basic@host":                  "https://*****@host",
	"https://hush0123456789abcdefghij:hush@host":       "https://*****@host",
	"http://me:hu@sh@host":                             "http://me:*****@host",
	"http://me:hu/sh?#,@host/x":                        "http://me:*****@host/x",
	"http://:hush@host":                                "http://:*****@host",
	"http://host?api_key=hush":                         "http://host?api_key=*****",
	"http://host/?api-version=2&sig=hu=sh;x,y&e=&k=hu": "http://host/?api-version=2&sig=*****&e=&k=*****",
	"http://host/?v=1;code=hush":                       "http://host/?v=1;code=*****",
	"http://host/?hush":                                "http://host/?*****",
	"http://host/?email=me@hush":                       "http://host/?email=*****",
	"http://host/#access_token=hush":                   "http://host/#access_token=*****",
	"jdbc:sqlserver://host:1433;password=hush":         "jdbc:sqlserver://host:1433;password=*****",
	"http://a:1,https://hush@b?k=hush,http://me:hu@c":  "http://a:1,https://*****@b?k=*****,http://me:*****@c",
	"http://${TOKEN}@host?k=${KEY}&j=${KEY:hush}":      "http://${TOKEN}@host?k=${KEY}&j=*****",
	"http://${TOKEN:hush}@host":                        "http://*****@host",
}

func TestEverySecretOfAURLIsMasked(t *testing.T) {
	for address, want := range urls {
		if got := InAddress(address); got != want || InAddress(got) != want {
			t.Errorf("%s became %s, want %s", address, got, want)
		}
		const message = `Get "%s": no route to %[1]s now?`
		if got := InText(fmt.Sprintf(message, address)); got != fmt.Sprintf(message, want) {
			t.Errorf("a message with %s became %s", address, got)
		}
	}
	for got, want := range map[string]string{
		InAddress("me:hu sh@host:9092"):       "me:*****@host:9092",
		InAddress("a:9092;b:9092, c:9092"):    "a:9092;b:9092, c:9092",
		InText("no /ids/1?key=hush was seen"): "no /ids/1?key=***** was seen",
	} {
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestErrorsAndLogsAreMasked(t *testing.T) {
	const address = "http://hush@host?key=hush"
	cause := &url.Error{Op: "Get", URL: address, Err: io.EOF}
	if err := InError(cause); strings.Contains(err.Error(), "hush") || !errors.Is(err, io.EOF) || InError(nil) != nil {
		t.Errorf("got %v", err)
	}
	var out strings.Builder
	parsed, _ := url.Parse(address)
	log := InLog(slog.New(slog.NewJSONHandler(&out, nil))).With("at", address).WithGroup("call")
	log.Warn("cannot reach "+address, "cause", cause, slog.Group("peer", "url", parsed), "tries", 3)
	if strings.Contains(out.String(), "hush") || strings.Count(out.String(), "@host") != 4 || !strings.Contains(out.String(), `"tries":3`) {
		t.Errorf("the log has %s", &out)
	}
}
