package sealed

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
)

const bytesPerLine = 16

// note gives the meaning of some bytes. One without any is a heading.
type note struct {
	offset, size int
	meaning      string
}

// HexDump writes the bytes of the file beside what the reader takes them to mean.
func (s *Segment) HexDump(w io.Writer) error {
	var notes []note
	if _, err := s.Inspect(func(offset, size int, meaning string) { notes = append(notes, note{offset, size, meaning}) }); err != nil {
		return err
	}
	slices.SortStableFunc(notes, func(a, b note) int { return cmp.Or(cmp.Compare(a.offset, b.offset), cmp.Compare(a.size, b.size)) })
	out, data := bufio.NewWriter(w), s.file.Data
	damage := s.Guard(func() {
		at := 0
		for _, n := range notes {
			if n.offset < at {
				continue
			}
			dumpGap(out, at, data[at:n.offset])
			if n.size == 0 {
				fmt.Fprintf(out, "\n%s\n", n.meaning)
			}
			dumpLines(out, n.offset, data[n.offset:][:n.size], n.meaning)
			at = n.offset + n.size
		}
	})
	return cmp.Or(damage, out.Flush())
}

// dumpGap shows bytes that nothing explained: padding, or a section that only a later release knows.
func dumpGap(out io.Writer, offset int, gap []byte) {
	if len(bytes.Trim(gap, "\x00")) > 0 {
		dumpLines(out, offset, gap, "")
	} else if len(gap) > 0 {
		fmt.Fprintf(out, "%06x  00 x %d\n", offset, len(gap))
	}
}

func dumpLines(out io.Writer, offset int, data []byte, meaning string) {
	for line := range slices.Chunk(data, bytesPerLine) {
		text := fmt.Sprintf("%06x  %-*s %s", offset, 3*bytesPerLine, fmt.Sprintf("% x", line), meaning)
		fmt.Fprintln(out, strings.TrimRight(text, " "))
		offset, meaning = offset+len(line), ""
	}
}
