package sealed

import "github.com/gamaydb/gamay/format/container"

// Sizes returns the bytes of each kind of section, by column, from the directory alone.
// Star-trees, and sections of no column, are under "".
func (s *Segment) Sizes() (sizes map[string]map[string]int64, err error) {
	sizes = map[string]map[string]int64{}
	err = s.Guard(func() {
		for id, size := range s.file.Sizes() {
			column, kind := "", id.Kind
			switch owner := s.pathOwner(id.Owner); {
			case !kind.OfColumn():
			case id.Owner < len(s.columns):
				column = s.schema.Fields[id.Owner].Name
			case owner >= 0:
				column, kind = s.schema.Fields[owner].Name, container.SectionPaths
			default:
				kind = container.SectionStarTree
			}
			if sizes[column] == nil {
				sizes[column] = map[string]int64{}
			}
			sizes[column][kind.String()] += int64(size)
		}
	})
	return sizes, err
}
