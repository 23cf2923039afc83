package sealed

import (
	"maps"
	"strings"

	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/sequence"
)

// SectionInfo describes a section of a sound file.
type SectionInfo struct {
	// Column is the name of the column or, for the records of a star-tree, of the dimension or aggregate.
	Column string
	// StarTree is the number of the tree that the section belongs to, or -1.
	StarTree int
	Kind     container.SectionKind
	Bytes    int
	// Encodings counts the blocks, or the lists, of each encoding.
	Encodings map[string]int
}

// report collects the encodings that verifying comes across.
type report map[container.SectionID]map[string]int

func (r report) note(c *column, kind container.SectionKind, encodings map[string]int) {
	r[container.SectionID{Owner: c.number, Kind: kind}] = encodings
}

// Inspect checks every byte and every structure of the file, afresh, and describes its sections.
// If explain is not nil, it hears what each stretch of bytes means.
func (s *Segment) Inspect(explain func(offset, size int, meaning string)) (sections []SectionInfo, err error) {
	fresh, err := open(container.File{Name: s.file.Name, Data: s.file.Data, Explain: explain})
	if err != nil {
		return nil, err
	}
	err = fresh.Guard(func() { sections = fresh.describe(fresh.verify()) })
	return sections, err
}

func (s *Segment) verify() report {
	s.file.Verify()
	r := report{}
	for number := range s.columns {
		c := s.column(number)
		c.verifyValues(r)
		c.verifyRest(r)
	}
	for _, tree := range s.StarTrees() {
		for _, c := range tree.(*starTree).columns {
			c.verifyValues(r)
		}
	}
	if arrival := s.arrival(); arrival != nil {
		r[container.SectionID{Kind: container.SectionArrival}] = arrival.Verify()
		verifyPermutation(s.file.Find(0, container.SectionArrival), arrival)
	}
	return r
}

func (c *column) verifyValues(r report) {
	if c.texts != nil {
		r.note(c, container.SectionValues, c.texts.Verify())
	} else {
		r.note(c, container.SectionValues, c.numbers.Verify())
	}
}

func (c *column) verifyRest(r report) {
	if c.dictionary != nil {
		r.note(c, container.SectionDictionary, c.dictionary.Verify())
	}
	if c.ends != nil {
		r.note(c, container.SectionEnds, c.ends.Verify())
		if !c.ends.NeverFalls() {
			c.find(container.SectionEnds).Fail(0, "a row ends before it starts")
		}
	}
	if c.stats.Sorted && !c.numbers.NeverFalls() {
		c.find(container.SectionValues).Fail(0, "the column is said to be sorted, but is not")
	}
	if c.nulls != nil {
		r.note(c, container.SectionNulls, c.nulls.Verify())
	}
	if c.nullElements != nil {
		r.note(c, container.SectionNullElements, c.nullElements.Verify())
	}
	if c.postings != nil {
		r.note(c, container.SectionPostings, c.postings.Verify())
	}
	if c.ranked != nil {
		r.note(c, container.SectionRange, c.ranked.Verify())
		verifyPermutation(c.find(container.SectionRange), c.ranked)
	}
	for _, p := range c.paths {
		p.verifyValues(r)
		r.note(p.column, container.SectionDictionary, p.dictionary.Verify())
	}
	c.verifySearch(r)
}

func verifyPermutation(section *container.Section, rows *sequence.Numbers) {
	seen := make([]bool, rows.Len())
	for _, row := range readIDs(rows.Len(), rows.IDs) {
		if seen[row] {
			section.Fail(0, "row %d is listed twice", row)
		}
		seen[row] = true
	}
}

func (s *Segment) describe(r report) (sections []SectionInfo) {
	owners := map[int]SectionInfo{}
	for number, field := range s.schema.Fields {
		owners[number] = SectionInfo{Column: field.Name, StarTree: -1}
		for _, p := range s.column(number).paths {
			owners[p.number] = SectionInfo{Column: field.Name + " $." + strings.Join(p.keys, "."), StarTree: -1}
		}
	}
	for number, tree := range s.StarTrees() {
		for _, c := range tree.(*starTree).columns {
			owners[c.number] = SectionInfo{Column: c.field.Name, StarTree: number}
		}
	}
	for _, section := range s.file.Sections() {
		info := SectionInfo{StarTree: -1}
		if owner, found := owners[section.Owner]; found && section.Kind.OfColumn() {
			info = owner
		} else if section.Kind == container.SectionStarTree {
			info.StarTree = section.Owner
		}
		info.Kind, info.Bytes, info.Encodings = section.Kind, section.Len(), r[section.SectionID]
		maps.DeleteFunc(info.Encodings, func(_ string, count int) bool { return count == 0 })
		sections = append(sections, info)
	}
	return sections
}
