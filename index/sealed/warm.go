package sealed

import (
	"context"

	"github.com/gamaydb/gamay/format/sequence"
	"github.com/gamaydb/gamay/internal/pool"
)

// warmingStep is how many bytes are checked between two chances for queries to take the core.
const warmingStep = 2 << 20

// Warm does, in short background steps, what the first read of each part of the file would do.
func (s *Segment) Warm(ctx context.Context) error {
	var steps []func()
	err := s.Guard(func() {
		for _, section := range s.file.Sections() {
			for at := 0; at < section.Len(); at += warmingStep {
				steps = append(steps, func() { section.Bytes(at, min(warmingStep, section.Len()-at)) })
			}
		}
	})
	if err != nil {
		return err
	}
	for number := range s.columns {
		steps = append(steps, func() { s.column(number).warm() })
	}
	steps = append(steps, func() {
		for _, tree := range s.StarTrees() {
			for _, c := range tree.(*starTree).columns {
				c.warm()
			}
		}
	})
	return pool.Default.Run(ctx, pool.Background, len(steps), func(i int) error { return s.Guard(steps[i]) })
}

// warm leaves out texts, whose first read costs little beyond the checksum.
func (c *column) warm() {
	if c.dictionary != nil {
		c.dictionary.Fingerprint()
	}
	for _, numbers := range []*sequence.Numbers{c.numbers, c.ends, c.ranked} {
		if numbers != nil {
			numbers.Warm()
		}
	}
}
