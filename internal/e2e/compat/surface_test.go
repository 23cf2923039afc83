package compat

import (
	"cmp"
	"encoding/json"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/gamaydb/gamay/cluster/backup"
	"github.com/gamaydb/gamay/cluster/meta"
	"github.com/gamaydb/gamay/internal/testkit/apitest"
)

// A test in package httpapi holds the description to the routes that are served.
func TestRoutesAreKept(t *testing.T) {
	var described struct {
		Paths map[string]struct {
			Parameters any
			Operations map[string]struct{ Parameters []struct{ Name, In string } } `yaml:",inline"`
		}
	}
	check(t, yaml.Unmarshal([]byte(readFile(t, "../../../httpapi/openapi.yaml")), &described))
	var lines []string
	for path, item := range described.Paths {
		for method, operation := range item.Operations {
			route := path + " " + strings.ToUpper(method)
			lines = append(lines, route)
			for _, parameter := range operation.Parameters {
				lines = append(lines, route+" "+parameter.In+" "+parameter.Name)
			}
		}
	}
	keepPromises(t, "routes.txt", lines)
}

var (
	commandsInHelp = regexp.MustCompile(`(?s)Available Commands:\n(.*?)\n\n`)
	flagInHelp     = regexp.MustCompile(`(?m)^  (?:(-\w),|   ) (--[\w-]+)( \w+)?  `)
)

func TestCommandsAndFlagsAreKept(t *testing.T) {
	var lines []string
	var visit func(command string)
	visit = func(command string) {
		help, err := exec.Command(apitest.Binary(t), append(strings.Fields(command)[1:], "--help")...).Output()
		check(t, err)
		lines = append(lines, command)
		_, flags, _ := strings.Cut(string(help), "\nFlags:\n")
		for _, flag := range flagInHelp.FindAllStringSubmatch(flags, -1) {
			lines = append(lines, command+" "+flag[2]+flag[3])
			if flag[1] != "" {
				lines = append(lines, command+" "+flag[1]+flag[3])
			}
		}
		if list := commandsInHelp.FindStringSubmatch(string(help)); list != nil {
			for line := range strings.Lines(list[1]) {
				if name := strings.Fields(line)[0]; name != "help" && name != "completion" { // which the library supplies
					visit(command + " " + name)
				}
			}
		}
	}
	visit("gamay")
	keepPromises(t, "flags.txt", lines)
}

// JSON drops a field that it does not know without a word, and no golden sets every field.
func TestStoredFieldsAreKept(t *testing.T) {
	var lines []string
	for name, record := range map[string]any{
		"metadata": meta.Change{}, "backup": backup.Manifest{},
	} {
		lines = append(lines, jsonFields(name, reflect.TypeOf(record))...)
	}
	keepPromises(t, "fields.txt", lines)
}

func jsonFields(path string, t reflect.Type) (lines []string) {
	switch {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[json.Marshaler]()):
		return []string{path + " document"}
	case t.Kind() == reflect.Pointer:
		return jsonFields(path, t.Elem())
	case t.Kind() == reflect.Slice:
		return jsonFields(path+"[]", t.Elem())
	case t.Kind() == reflect.Map:
		return jsonFields(path+".*", t.Elem())
	case t.Kind() != reflect.Struct:
		return []string{path + " " + t.Kind().String()}
	}
	for field := range t.Fields() {
		switch name, _, _ := strings.Cut(field.Tag.Get("json"), ","); {
		case field.Anonymous && name == "":
			lines = append(lines, jsonFields(path, field.Type)...)
		case field.IsExported() && name != "-":
			lines = append(lines, jsonFields(path+"."+cmp.Or(name, field.Name), field.Type)...)
		}
	}
	return lines
}
