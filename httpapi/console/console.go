// Package console holds the web console: plain ES modules in static, which the browser runs as they are.
//
// The editor and chart libraries in static/vendor are built from the folder bundle, by scripts/bundle-console.
package console

import (
	"bytes"
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"sync"

	"github.com/cespare/xxhash/v2"
	"github.com/valyala/fasthttp"

	"github.com/gamaydb/gamay/internal/agg"
	"github.com/gamaydb/gamay/internal/expr"
)

//go:embed static
var static embed.FS

//go:embed index.html
var page []byte

// policy lets the page run only its own files and talk only to its own server, and keeps text from becoming markup.
// The nonce is for the style sheet that the editor generates.
const policy = "default-src 'none'; script-src 'self'; style-src 'self' 'nonce-%s'; img-src 'self' data:; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// The machine's own table of types may be wrong, and browsers refuse a module of the wrong type.
var contentTypes = map[string]string{
	".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".txt": "text/plain; charset=utf-8",
	".svg": "image/svg+xml", ".json": "application/json",
}

// ServePage answers with the console's one page.
func ServePage(http *fasthttp.RequestCtx) {
	nonce := rand.Text()
	http.Response.Header.Set("Content-Security-Policy", fmt.Sprintf(policy, nonce))
	http.Response.Header.Set("Referrer-Policy", "no-referrer")
	http.Response.Header.Set("Cache-Control", "no-store")
	http.Success("text/html; charset=utf-8", bytes.ReplaceAll(page, []byte("{{nonce}}"), []byte(nonce)))
}

// ServeFile answers with a file that the page loads, such as vendor/uplot.js, and reports whether there is one.
func ServeFile(http *fasthttp.RequestCtx, name string) bool {
	file, found := files()[name]
	if !found {
		return false
	}
	if string(http.Request.Header.Peek("If-None-Match")) == file.tag {
		http.NotModified()
	} else {
		http.SetContentType(contentTypes[path.Ext(name)])
		http.Response.SetBodyRaw(file.content)
	}
	http.Response.Header.Set("X-Content-Type-Options", "nosniff")
	http.Response.Header.Set("Cache-Control", "no-cache") // so that an upgrade shows at once
	http.Response.Header.Set("ETag", file.tag)
	return true
}

type file struct {
	content []byte
	tag     string
}

func newFile(content []byte, err error) file {
	if err != nil {
		panic(err) // all content is part of the program
	}
	return file{content, fmt.Sprintf(`"%x"`, xxhash.Sum64(content))}
}

var files = sync.OnceValue(func() map[string]file {
	all := map[string]file{"functions.json": newFile(json.Marshal(functions()))}
	_ = fs.WalkDir(static, "static", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			all[strings.TrimPrefix(name, "static/")] = newFile(static.ReadFile(name))
		}
		return nil
	})
	return all
})

// function is what the editor's completion shows.
type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	Doc       string `json:"doc"`
}

func functions() (all []function) {
	for _, aggregate := range agg.Definitions() {
		for _, name := range aggregate.Names {
			all = append(all, function{name, "(" + aggregate.Signature + ")", aggregate.Doc})
		}
	}
	for _, family := range expr.Families() {
		for _, scalar := range family.Functions {
			name, arguments, _ := strings.Cut(scalar.Signature, "(")
			for _, name := range append([]string{name}, scalar.Aliases...) {
				all = append(all, function{name, "(" + arguments, scalar.Doc})
			}
		}
	}
	return all
}
