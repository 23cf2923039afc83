package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/gamaydb/gamay/ingest"
)

// input is a file to load.
type input struct {
	name string // for messages
	path string // empty for standard input
	size int64  // -1 if it is a pipe, which can be read only once
	pipe io.Reader
}

func (in *input) open() (io.ReadCloser, error) {
	if in.path == "" {
		return io.NopCloser(in.pipe), nil
	}
	return os.Open(in.path)
}

// makeRereadable copies a pipe into dir.
func (in *input) makeRereadable(dir string) error {
	if in.size >= 0 {
		return nil
	}
	r, err := in.open()
	if err != nil {
		return err
	}
	defer r.Close()
	file, err := os.CreateTemp(dir, "input-")
	if err != nil {
		return err
	}
	in.path = file.Name()
	in.size, err = io.Copy(file, r)
	return errors.Join(err, file.Close())
}

// foundInputs is what the arguments of a load stand for.
type foundInputs struct {
	inputs []input
	// schemaPath and tablePath are configs that lie among the data.
	schemaPath, tablePath string

	seen map[string]bool
	note func(string)
}

func findInputs(args []string, stdin io.Reader, note func(string)) (*foundInputs, error) {
	if len(args) == 0 {
		if isTerminal(stdin) {
			return nil, errors.New("name the files to load, or - for standard input")
		}
		args = []string{"-"}
	}
	found := &foundInputs{seen: map[string]bool{}, note: note}
	for _, arg := range args {
		if arg == "-" {
			found.inputs = append(found.inputs, input{name: "standard input", size: -1, pipe: stdin})
		} else if err := found.addArgument(arg); err != nil {
			return nil, err
		}
	}
	checked := map[string]bool{}
	for _, in := range found.inputs {
		// Whoever names one file of a table wants that file. Several are most likely a glob that the shell expanded.
		if in.size >= 0 && (len(args) > 1 || in.path != args[0]) {
			if err := refuseLakes(filepath.Dir(in.path), checked); err != nil {
				return nil, err
			}
		}
	}
	if len(found.inputs) == 0 {
		return nil, fmt.Errorf("there are no CSV, TSV, JSON, Parquet or Avro files in %s", strings.Join(args, ", "))
	}
	return found, nil
}

// addArgument takes a path as it is if it exists, and only otherwise for a glob.
func (f *foundInputs) addArgument(arg string) error {
	paths := []string{arg}
	if _, err := os.Stat(arg); errors.Is(err, fs.ErrNotExist) && strings.ContainsAny(arg, "*?[") {
		paths, _ = filepath.Glob(arg)
		if len(paths) == 0 {
			return fmt.Errorf("no file matches %s", arg)
		}
	}
	for _, path := range paths {
		if err := f.add(path, false); err != nil {
			return err
		}
	}
	return nil
}

func (f *foundInputs) add(path string, inFolder bool) error {
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	// Links may lead to one file twice, or in a circle.
	if real, err := filepath.EvalSymlinks(path); err == nil {
		real, _ = filepath.Abs(real)
		if f.seen[real] {
			return nil
		}
		f.seen[real] = true
	}
	switch {
	case info.IsDir():
		return f.addFolder(path)
	case inFolder && (!ingest.IsDataFile(path) || !info.Mode().IsRegular() || strings.HasSuffix(path, rejectsSuffix)):
		f.note(path + " is skipped, since its name is not that of a data file")
	case !info.Mode().IsRegular():
		f.inputs = append(f.inputs, input{name: path, path: path, size: -1})
	default:
		if isConfig, err := f.takeConfig(path, info.Size()); isConfig || err != nil {
			return err
		}
		f.inputs = append(f.inputs, input{name: path, path: path, size: info.Size()})
	}
	return nil
}

// addFolder leaves out hidden files, and those such as _SUCCESS that Spark and Hadoop keep beside their data.
func (f *foundInputs) addFolder(path string) error {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); err == nil && name[0] != '.' && name[0] != '_' {
			err = f.add(filepath.Join(path, name), true)
		}
	}
	return err
}

// takeConfig reports whether a file is a schema or a table config, and if so remembers it.
func (f *foundInputs) takeConfig(path string, size int64) (bool, error) {
	const largestConfig = 1 << 20
	if size > largestConfig || !strings.EqualFold(filepath.Ext(path), ".json") {
		return false, nil
	}
	text, err := os.ReadFile(path)
	var members map[string]json.RawMessage
	if err != nil || json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &members) != nil {
		return false, err
	}
	var slot *string
	switch has := func(key string) bool { return members[key] != nil }; {
	case has("schemaName") && (has("dimensionFieldSpecs") || has("metricFieldSpecs") || has("dateTimeFieldSpecs")):
		slot = &f.schemaPath
	case has("tableName") && has("segmentsConfig") && bytes.EqualFold(members["tableType"], []byte(`"REALTIME"`)):
		return true, nil
	case has("tableName") && has("segmentsConfig"):
		slot = &f.tablePath
	default:
		return false, nil
	}
	if *slot != "" {
		return true, fmt.Errorf("both %s and %s configure a table: load one table at a time", *slot, path)
	}
	*slot = path
	return true, nil
}

var notInNames = regexp.MustCompile(`[^\pL\pN]+`)

// nameForTable makes a name from that of the only argument, or returns "".
func nameForTable(args []string) string {
	if len(args) != 1 || args[0] == "-" || strings.ContainsAny(args[0], "*?") || strings.HasPrefix(args[0], "/dev/") {
		return ""
	}
	path, _ := filepath.Abs(args[0])
	stem, _, _ := strings.Cut(filepath.Base(cmp.Or(path, args[0])), ".")
	return strings.Trim(notInNames.ReplaceAllString(stem, "_"), "_")
}
