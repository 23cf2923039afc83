package expr

import "strings"

// jsonShape is a document with its strings, numbers, booleans and nulls taken out. The documents of a column mostly
// share one, and comparing its keys and punctuation whole is faster than scanning them.
type jsonShape struct {
	between []string // what stands before each value, and after the last
	wanted  int      // the value that the path leads to, or -1 if there is none
	misses  int
}

// relearnEvery is how many documents of other shapes are scanned for each that is learned, which costs more.
const relearnEvery = 32

// narrow returns the part of a document that the path leads to, or "" if there is none, and no steps. Where it cannot
// tell, it returns the document and all the steps, for the parser to follow. The path is the same in every call.
func (shape *jsonShape) narrow(path *jsonPath, document string) (string, []jsonStep) {
	if found, fits := shape.match(document); fits {
		return found, nil
	}
	s := jsonScanner{text: document, learning: shape.misses%relearnEvery == 0}
	shape.misses++
	if path.several || len(path.steps) == 0 || !s.scan(path.steps) {
		return document, path.steps
	}
	if s.learning {
		shape.learn(&s)
	}
	return s.found, nil
}

func (shape *jsonShape) match(document string) (found string, fits bool) {
	s, at := jsonScanner{text: document}, 0
	for i, before := range shape.between {
		if i == len(shape.between)-1 {
			return found, document[at:] == before
		}
		if !strings.HasPrefix(document[at:], before) {
			break
		}
		from := at + len(before)
		if s.at(from) == '"' {
			at = s.string(from)
		} else {
			at = s.scalar(from)
		}
		if at < 0 {
			break
		}
		if i == shape.wanted {
			found = document[from:at]
		}
	}
	return "", false
}

// maxShaped is the length of the longest document whose shape is kept.
const maxShaped = 16 << 10

func (shape *jsonShape) learn(s *jsonScanner) {
	if len(s.text) > maxShaped || strings.HasPrefix(s.found, "{") || strings.HasPrefix(s.found, "[") {
		return
	}
	document, at := strings.Clone(s.text), 0
	shape.between, shape.wanted = shape.between[:0], -1
	for i, leaf := range s.leaves {
		if leaf.wanted {
			shape.wanted = i
		}
		shape.between, at = append(shape.between, document[at:leaf.from]), leaf.to
	}
	shape.between = append(shape.between, document[at:])
}
