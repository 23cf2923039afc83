package httpapi

import (
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

type openAPIParameter struct{ Name, In string }

type openAPIFile struct {
	Components struct{ Parameters map[string]openAPIParameter }
	Paths      map[string]struct {
		Parameters []openAPIParameter
		Operations map[string]struct {
			Summary   string
			Access    string `yaml:"x-access"`
			Responses map[string]any
		} `yaml:",inline"`
	}
}

func readOpenAPI(t *testing.T) (file openAPIFile) {
	t.Helper()
	if err := yaml.Unmarshal(openAPI, &file); err != nil {
		t.Fatal(err)
	}
	return file
}

func describe(a access) string {
	return map[scope]string{
		public: "anyone", betweenNodes: "node", onServer: a.needs.String() + " server-wide",
		onPathTable: a.needs.String() + " on the table", onSomeTable: a.needs.String() + " on any table",
	}[a.scope]
}

func TestOpenAPIDescribesExactlyTheRoutes(t *testing.T) {
	described := map[string]string{}
	for path, item := range readOpenAPI(t).Paths {
		var want []openAPIParameter
		for _, name := range regexp.MustCompile(`\{(\w+)\}`).FindAllStringSubmatch(path, -1) {
			want = append(want, openAPIParameter{name[1], "path"})
		}
		if !slices.Equal(item.Parameters, want) {
			t.Errorf("%s has the parameters %v, want %v", path, item.Parameters, want)
		}
		for method, operation := range item.Operations {
			if operation.Summary == "" || operation.Responses["200"] == nil {
				t.Errorf("%s %s lacks a summary or a response", method, path)
			}
			described[strings.ToUpper(method)+" "+path] = operation.Access
		}
	}
	for _, r := range routes() {
		if described[r.pattern] != describe(r.access) {
			t.Errorf("%s is described with the access %q, but has %q", r.pattern, described[r.pattern], describe(r.access))
		}
		delete(described, r.pattern)
	}
	if len(described) > 0 {
		t.Errorf("described, but not served: %v", slices.Sorted(maps.Keys(described)))
	}
}

func TestOpenAPIDescribesEveryArgumentThatIsRead(t *testing.T) {
	parameters := slices.Collect(maps.Values(readOpenAPI(t).Components.Parameters))
	reads := regexp.MustCompile(`r\.(?:arg|list|required|flag|integer|target)\("(\w+)"`)
	files, _ := filepath.Glob("*.go")
	found := 0
	for _, file := range files {
		code, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for _, read := range reads.FindAllStringSubmatch(string(code), -1) {
			found++
			if !slices.Contains(parameters, openAPIParameter{read[1], "query"}) {
				t.Errorf("%s reads the argument %s, which is not described", file, read[1])
			}
		}
	}
	if found == 0 {
		t.Error("no handler seems to read an argument")
	}
}

func TestRoutesThatNameATableAreCheckedOnIt(t *testing.T) {
	for _, r := range routes() {
		_, rest, _ := strings.Cut(r.pattern, "{")
		if strings.HasPrefix(rest, "table}") != (r.scope == onPathTable) {
			t.Errorf("%s has the access %q", r.pattern, describe(r.access))
		}
	}
}
