package console

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

func TestEveryFileThatIsReferredToIsEmbedded(t *testing.T) {
	references := regexp.MustCompile("(?:\"\\./|[\"`]console/)([\\w/.]+)").FindAllSubmatch
	found := references(page, -1)
	for name, file := range files() {
		if contentTypes[path.Ext(name)] == "" {
			t.Errorf("%s has no content type", name)
		}
		if !strings.HasPrefix(name, "vendor/") {
			found = append(found, references(file.content, -1)...)
		}
	}
	if len(found) == 0 {
		t.Fatal("nothing seems to be referred to")
	}
	for _, reference := range found {
		if !ServeFile(&fasthttp.RequestCtx{}, string(reference[1])) {
			t.Errorf("%s is missing", reference[1])
		}
	}
}

func TestEachPageHasItsOwnNonce(t *testing.T) {
	var nonces []string
	for range 2 {
		var http fasthttp.RequestCtx
		ServePage(&http)
		policy := string(http.Response.Header.Peek("Content-Security-Policy"))
		nonce := regexp.MustCompile(`'nonce-(\w+)'`).FindStringSubmatch(policy)[1]
		if strings.Contains(policy, "unsafe") || !strings.Contains(string(http.Response.Body()), nonce) || slices.Contains(nonces, nonce) {
			t.Errorf("the policy is %s, after the nonces %v", policy, nonces)
		}
		nonces = append(nonces, nonce)
	}
}

func TestUnchangedFileIsNotSentAgain(t *testing.T) {
	var first, second fasthttp.RequestCtx
	ServeFile(&first, "main.js")
	second.Request.Header.SetBytesV("If-None-Match", first.Response.Header.Peek("ETag"))
	ServeFile(&second, "main.js")
	if len(first.Response.Body()) == 0 || second.Response.StatusCode() != fasthttp.StatusNotModified {
		t.Errorf("the replies are %s and %s", &first.Response.Header, &second.Response.Header)
	}
	if ServeFile(&first, "../console.go") {
		t.Error("a file outside static is served")
	}
}
