package sealed

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/record"
	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/format/vector"
	"github.com/gamaydb/gamay/index/dictionary"
	"github.com/gamaydb/gamay/internal/expr"
)

const (
	// A path gets a column if one document in pathShare has it, and each of its values stands for pathRepeats documents.
	// So it costs a few bits a row.
	pathShare   = 20
	pathRepeats = 16

	sampledDocuments = 1024
	maxPathDepth     = 4
	maxPathValues    = 1 << 15
	maxPathBytes     = 1 << 20 // of its dictionary
)

// pathWriter numbers the narrowed documents of one path.
type pathWriter struct {
	keys      []string
	numbers   map[pathValue]uint32
	documents []string
	bytes     int
	ids       []uint32 // nil once the values have turned out too many
}

// pathValue is the text at a path or, for a document that cannot be split, all of it.
type pathValue struct {
	text  string
	whole bool
}

// encodePaths writes a column for each frequent path of few values, if the column's texts are JSON objects.
func (w *columnWriter) encodePaths() error {
	documents := w.values.Texts
	isText := w.field.Type == format.String || w.field.Type == format.JSON
	if !isText || w.field.Multi || len(documents) < sampledDocuments {
		return nil
	}
	paths := splitDocuments(documents, frequentPaths(documents))
	if len(paths) == 0 {
		return nil
	}
	var list record.Builder
	list.U32(len(paths))
	for i, path := range paths {
		list.U32(len(path.keys))
		for _, key := range path.keys {
			list.Text(key)
		}
		if err := w.encodePath(pathColumn(w.owner, i), path); err != nil {
			return err
		}
	}
	w.add(container.SectionPaths, list)
	return nil
}

func (w *columnWriter) encodePath(owner int, path *pathWriter) error {
	ids := path.ids
	if w.ids != nil { // the documents are the entries of a dictionary
		ids = pick(ids, w.ids)
	}
	entries, err := dictionary.Encode(dictionary.Sort(&vector.Vector{Type: w.field.Type, Texts: path.documents}, ids))
	w.parts = append(w.parts,
		part{container.SectionID{Owner: owner, Kind: container.SectionDictionary}, entries},
		part{container.SectionID{Owner: owner, Kind: container.SectionValues}, sequence.EncodeIDs(ids)})
	return err
}

// frequentPaths returns the paths that a sample often has, and whose values repeat in it, the most frequent first.
func frequentPaths(documents []string) (paths [][]string) {
	type candidate struct {
		keys   []string
		count  int
		values map[string]bool
	}
	found := map[string]*candidate{}
	for i := range sampledDocuments {
		expr.VisitJSONLeaves(documents[i*len(documents)/sampledDocuments], maxPathDepth, func(keys []string, value string) {
			name := strings.Join(keys, `"`) // no key holds a quote
			if found[name] == nil {
				found[name] = &candidate{keys: slices.Clone(keys), values: map[string]bool{}}
			}
			found[name].count++
			found[name].values[value] = true
		})
	}
	candidates := slices.SortedFunc(maps.Values(found), func(a, b *candidate) int {
		return cmp.Or(b.count-a.count, slices.Compare(a.keys, b.keys))
	})
	for _, c := range candidates {
		if len(paths) < maxPaths && pathShare*c.count >= sampledDocuments && 10*len(c.values) < 9*c.count {
			paths = append(paths, c.keys)
		}
	}
	return paths
}

// splitDocuments returns those of the paths that have few enough values.
func splitDocuments(documents []string, paths [][]string) []*pathWriter {
	writers, splitter := make([]*pathWriter, len(paths)), expr.NewJSONSplitter(paths)
	for i, keys := range paths {
		writers[i] = &pathWriter{keys: keys, numbers: map[pathValue]uint32{}, ids: make([]uint32, 0, len(documents))}
	}
	maxValues, left := min(len(documents)/pathRepeats, maxPathValues), len(paths)
	for row := 0; row < len(documents) && left > 0; row++ {
		values := splitter.Split(documents[row])
		for i, w := range writers {
			switch {
			case w.ids == nil:
				continue
			case values == nil:
				w.add(pathValue{text: documents[row], whole: true})
			default:
				w.add(pathValue{text: values[i]})
			}
			if len(w.documents) > maxValues || w.bytes > maxPathBytes {
				*w, left = pathWriter{}, left-1
			}
		}
	}
	return slices.DeleteFunc(writers, func(w *pathWriter) bool { return w.ids == nil })
}

func (w *pathWriter) add(value pathValue) {
	id, known := w.numbers[value]
	if !known {
		document := value.text
		if !value.whole {
			document = expr.NarrowedJSON(w.keys, value.text)
		}
		id = uint32(len(w.documents))
		w.numbers[value], w.documents, w.bytes = id, append(w.documents, document), w.bytes+len(document)
	}
	w.ids = append(w.ids, id)
}
