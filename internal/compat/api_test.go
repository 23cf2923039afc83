package compat

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"slices"
	"strings"
	"testing"
)

func TestExportedAPIIsKept(t *testing.T) {
	var public []string
	for _, p := range ourPackages(t) {
		if p.public() {
			public = append(public, p.ImportPath)
		}
	}
	exports := map[string]string{}
	for _, p := range goList(t, append([]string{"-export"}, public...)...) {
		exports[p.ImportPath] = p.Export
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	api := apiList{t: t}
	for _, path := range public {
		p, err := compiled.Import(path)
		check(t, err)
		for _, name := range p.Scope().Names() {
			if object := p.Scope().Lookup(name); object.Exported() {
				api.object(p.Name()+"."+name, object)
			}
		}
	}
	keepPromises(t, "api.txt", api.lines)
}

// apiList has a line for each thing that a user's code can depend on, so that any incompatible change removes one.
type apiList struct {
	t     *testing.T
	lines []string
}

func (a *apiList) add(format string, args ...any) {
	a.lines = append(a.lines, fmt.Sprintf(format, args...))
}

func (a *apiList) object(name string, object types.Object) {
	switch object := object.(type) {
	case *types.Const:
		a.add("%s const %s = %s", name, a.spell(object.Type()), object.Val().ExactString())
	case *types.Var:
		a.add("%s var %s", name, a.spell(object.Type()))
	case *types.Func:
		a.add("%s %s", name, a.spell(object.Type()))
	case *types.TypeName:
		if object.IsAlias() {
			a.add("%s type = %s", name, a.spell(object.Type()))
		}
		a.members(name, types.Unalias(object.Type()))
	}
}

func (a *apiList) members(name string, t types.Type) {
	comparable := types.Comparable(t) && !strings.HasSuffix(name, "Options") // which may gain fields of any type
	if fields, ok := t.Underlying().(*types.Struct); ok {
		a.add("%s type struct", name)
		for field := range fields.Fields() {
			if field.Embedded() {
				a.t.Errorf("%s embeds %s, whose fields this test would not follow", name, field.Name())
			} else if comparable = comparable && field.Exported(); field.Exported() {
				a.add("%s.%s field %s", name, field.Name(), a.spell(field.Type()))
			}
		}
	} else {
		a.add("%s type %s", name, a.spell(t.Underlying()))
	}
	if comparable {
		a.add("%s comparable", name)
	}
	for receiver, of := range map[string]types.Type{"value": t, "pointer": types.NewPointer(t)} {
		for method := range types.NewMethodSet(of).Methods() {
			if method.Obj().Exported() {
				a.add("%s.%s %s method %s", name, method.Obj().Name(), receiver, a.spell(method.Type()))
			}
		}
	}
}

// spell writes a type without aliases or the names of parameters. It refuses one that another module cannot name.
func (a *apiList) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Basic:
		return types.Typ[t.Kind()].Name()
	case *types.Pointer:
		return "*" + a.spell(t.Elem())
	case *types.Slice:
		return "[]" + a.spell(t.Elem())
	case *types.Map:
		return "map[" + a.spell(t.Key()) + "]" + a.spell(t.Elem())
	case *types.Named:
		return a.named(t)
	case *types.Signature:
		parameters := a.tuple(t.Params())
		if last := len(parameters) - 1; t.Variadic() {
			parameters[last] = "..." + strings.TrimPrefix(parameters[last], "[]")
		}
		return fmt.Sprintf("func(%s) (%s)", strings.Join(parameters, ", "), strings.Join(a.tuple(t.Results()), ", "))
	case *types.Interface: // on one line, since a method more breaks those who implement it
		var methods []string
		for method := range t.Methods() {
			methods = append(methods, method.Name()+" "+a.spell(method.Type()))
		}
		slices.Sort(methods)
		return "interface{" + strings.Join(methods, "; ") + "}"
	default:
		a.t.Fatalf("the API has the type %s, which this test has yet to learn to spell", t)
		return ""
	}
}

func (a *apiList) tuple(variables *types.Tuple) (spelled []string) {
	for v := range variables.Variables() {
		spelled = append(spelled, a.spell(v.Type()))
	}
	return spelled
}

func (a *apiList) named(t *types.Named) string {
	object := t.Obj()
	if object.Pkg() == nil {
		return object.Name()
	}
	name := strings.TrimPrefix(object.Pkg().Path(), module) + "." + object.Name()
	if isInternal(object.Pkg().Path()) || !object.Exported() {
		a.t.Errorf("the API shows %s, which another module cannot name", name)
	}
	var arguments []string
	for argument := range t.TypeArgs().Types() {
		arguments = append(arguments, a.spell(argument))
	}
	if arguments != nil {
		name += "[" + strings.Join(arguments, ", ") + "]"
	}
	return name
}
