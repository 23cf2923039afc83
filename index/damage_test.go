package index

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cespare/xxhash/v2"

	"github.com/gamaydb/gamay/format"
	"github.com/gamaydb/gamay/format/container"
	"github.com/gamaydb/gamay/format/segment"
	"github.com/gamaydb/gamay/format/vector"
)

// tour reads a segment in every way that the engine can, and sums up what it saw. It panics if the reader
// breaks a promise that the engine's loops rely on.
type tour struct {
	seen   *xxhash.Digest
	values vector.Vector
	mask   segment.Mask
	ids    [segment.BlockRows]uint32
}

// readEverything returns a digest of all that a file answers.
func readEverything(data []byte) (uint64, error) {
	s, err := FromBytes("test.seg", data)
	if err != nil {
		return 0, err
	}
	src, t := s.Source(), tour{seen: xxhash.New()}
	order, err := s.ArrivalOrder()
	t.see(s.Summary(), *src.Schema())
	t.seeRows(order, 0, src.Len())
	err = errors.Join(err, src.Guard(func() {
		for _, field := range src.Schema().Fields {
			t.column(src.Column(field.Name), src.Len())
		}
		for _, tree := range src.StarTrees() {
			t.starTree(tree)
		}
	}))
	return t.seen.Sum64(), err
}

func (t *tour) see(things ...any) { fmt.Fprint(t.seen, things...) }

func seeAll[T any](t *tour, numbers []T) { _ = binary.Write(t.seen, binary.LittleEndian, numbers) }

func promise(kept bool, what string) {
	if !kept {
		panic("broken promise: " + what)
	}
}

func (t *tour) seeRows(rows []uint32, from, to int) {
	promise(!slices.ContainsFunc(rows, func(row uint32) bool { return int(row) < from || int(row) >= to }), "numbers are in range")
	seeAll(t, rows)
}

func (t *tour) column(c segment.Column, n int) {
	t.see(*c.Stats())
	for block := range min(segment.Blocks(n), 4) {
		t.block(c, segment.WholeBlock(block*max(segment.Blocks(n)/4, 1), n))
	}
	if n == 0 {
		return
	}
	t.read(c, segment.Listed([]uint32{uint32(n - 1), 0, uint32(n / 2)}))
	if t.values.Elements() > 0 {
		t.lookUp(c, t.values.Value(0), n)
	}
	t.search(c, segment.SearchText, `"out of" OR time* NOT 2`, n)
	t.search(c, segment.SearchJSON, `"$.user.tier" = 1`, n)
}

func (t *tour) search(c segment.Column, kind segment.SearchKind, query string, n int) {
	if rows, _ := c.Search(kind, query); rows != nil {
		t.seeRows(rows.ToArray(), 0, n)
	}
}

func (t *tour) read(c segment.Column, rows segment.Rows) {
	c.Read(rows, &t.values)
	promise(t.values.Len() == rows.N, "a read fills every row")
	seeAll(t, t.values.Ints)
	seeAll(t, t.values.Floats)
	seeAll(t, t.values.Ends)
	t.see(strings.Join(t.values.Texts, "|"))
	if d := c.Dictionary(); d != nil && !c.Field().Multi {
		c.IDs(rows, t.ids[:])
		t.seeRows(t.ids[:rows.N], 0, d.Len())
	}
}

func (t *tour) seeMask(rows int) { t.seeRows(t.mask.AppendRows(nil, 0), 0, rows) }

func (t *tour) block(c segment.Column, rows segment.Rows) {
	var some segment.Mask
	some.Fill(rows.N/2, rows.N)
	t.read(c, segment.Rows{N: some.Count(), Block: rows.Block, Mask: &some})
	t.read(c, rows)
	c.Nulls(rows.Block, &t.mask)
	t.seeMask(rows.N)
	switch inPlace := c.Dictionary() == nil; {
	case c.Field().Multi:
		return
	case inPlace && c.Field().Type.Kind() == format.KindText:
		c.FilterText(rows.Block, t.values.Texts[0], &t.mask)
	default:
		lo, hi := c.Bounds(rows.Block)
		promise(!inPlace || !slices.ContainsFunc(t.values.Ints, func(n int64) bool { return n < lo || n > hi }), "values are within bounds")
		c.Filter(rows.Block, lo+1, lo/2+hi/2, &t.mask)
		if inPlace {
			t.see(c.Totals(rows.Block, nil, segment.WantSum), c.Totals(rows.Block, &some, segment.WantSum|segment.WantMinMax))
		}
	}
	t.seeMask(rows.N)
}

func (t *tour) lookUp(c segment.Column, value format.Value, n int) {
	t.see(c.MayContain(value))
	if d := c.Dictionary(); d != nil {
		t.see(d.Find(value))
	}
	if postings := c.Postings(); postings != nil {
		for id := range uint32(min(c.Dictionary().Len(), 50)) {
			t.see(postings.Count(id))
			t.seeRows(postings.AppendRows(nil, id, n/30, n-n/3), n/30, n-n/3)
		}
	}
	lo, _ := c.Bounds(0)
	rows, _ := c.(segment.Ranger).AppendRange(nil, math.MinInt64, lo+1)
	t.seeRows(rows, 0, n)
	if c.Stats().Sorted {
		from, to := c.SortedRange(lo+1, lo+1)
		promise(0 <= from && from <= to && to <= n, "a sorted range is of rows")
		t.see(from, to)
	}
}

func (t *tour) starTree(tree segment.StarTree) {
	uses := make([]segment.DimensionUse, len(tree.Dimensions()))
	t.seeRows(tree.AppendRecords(nil, uses), 0, tree.Len())
	for i, name := range slices.Backward(tree.Dimensions()) {
		c := tree.Column(name)
		t.column(c, tree.Len())
		uses[i].Accept = func(id uint32) bool { t.seeRows([]uint32{id}, 0, c.Dictionary().Len()); return true }
		t.seeRows(tree.AppendRecords(nil, uses), 0, tree.Len())
	}
	for _, key := range []string{"count(*)", "avg(cost)", "hll8(cost)"} {
		for _, c := range tree.Partials(key) {
			t.column(c, tree.Len())
		}
	}
}

func verifyBytes(data []byte) error {
	s, err := FromBytes("test.seg", data)
	if err != nil {
		return err
	}
	return s.Verify()
}

// wantDamage fails unless err names the file, a section, and an offset in the file.
func wantDamage(t *testing.T, err error, file string, size int) (section string) {
	t.Helper()
	damage, ok := errors.AsType[*format.DamageError](err)
	if !ok || damage.File != file || damage.Section == "" || damage.Offset < 0 || damage.Offset > int64(size) {
		t.Fatalf("want an error about damage to %s, got %v", file, err)
	}
	return damage.Section
}

// eachByte visits the bytes of the golden files: all of the smallest and some of the others, or with GAMAY_SEEDS all of every one.
func eachByte(t *testing.T, visit func(t *testing.T, data []byte, at int, sound uint64)) {
	for _, name := range goldenNames(t) {
		t.Run(name, func(t *testing.T) {
			data := readFile(t, goldenPath(name+".seg"))
			sound, err := readEverything(data)
			if err != nil {
				t.Fatal(err)
			}
			stride := 1
			if name != "example" && seeds(0) == 0 {
				stride = len(data)/min(300, 2_000_000/len(data)) | 1
			}
			for at := 0; at < len(data); at += stride {
				visit(t, slices.Clone(data), at, sound)
			}
		})
	}
}

func TestFlippingAnyByteGivesAnErrorOrTheRightAnswer(t *testing.T) {
	eachByte(t, func(t *testing.T, data []byte, at int, sound uint64) {
		data[at] ^= 1 << (at % 8)
		if got, err := readEverything(data); err != nil {
			wantDamage(t, err, "test.seg", len(data))
		} else if got != sound {
			t.Fatalf("flipping byte %d changed an answer", at)
		}
		wantDamage(t, verifyBytes(data), "test.seg", len(data))
	})
}

func TestNonsenseWithValidChecksumsIsSafeToRead(t *testing.T) {
	eachByte(t, func(t *testing.T, data []byte, at int, _ uint64) {
		data[at] ^= [...]byte{0x01, 0x80, 0xff, 0x10, 0x03}[at%5]
		mendChecksums(data)
		checkSafe(t, data)
	})
}

// checkSafe reads bytes that may be anything. It must end, without a panic, and a file that verifies must read.
func checkSafe(t *testing.T, data []byte) {
	_, errRead := readEverything(data)
	errVerify := verifyBytes(data)
	if errRead != nil {
		wantDamage(t, errRead, "test.seg", len(data))
	}
	if errRead != nil || errVerify != nil {
		wantDamage(t, errVerify, "test.seg", len(data))
	}
}

// mendChecksums makes every checksum of a file valid, as far as its directory can be found.
func mendChecksums(data []byte) {
	le, castagnoli := binary.LittleEndian, crc32.MakeTable(crc32.Castagnoli)
	if len(data) < 128 || le.Uint64(data[len(data)-64:]) > uint64(len(data)-64) {
		return
	}
	body, trailer := data[:len(data)-64], data[len(data)-64:]
	directory := body[le.Uint64(trailer):]
	for rest := directory; len(rest) >= 24; rest = rest[24:] {
		if offset, size := le.Uint64(rest[8:]), le.Uint64(rest[16:]); offset <= uint64(len(body)) && size <= uint64(len(body))-offset {
			var sums []byte
			for chunk := range slices.Chunk(body[offset:][:size], 16<<10) {
				sums = le.AppendUint32(sums, crc32.Checksum(chunk, castagnoli))
			}
			copy(body[offset+size:], sums)
		}
	}
	le.PutUint32(trailer[12:], crc32.Checksum(directory, castagnoli))
	le.PutUint64(trailer[16:], xxhash.Sum64(body))
	le.PutUint32(trailer[52:], crc32.Checksum(slices.Concat(data[:64], trailer[:52]), castagnoli))
}

func goldenNames(tb testing.TB) (names []string) {
	paths, _ := filepath.Glob("testdata/v*/*.seg")
	for _, path := range paths {
		names = append(names, strings.TrimSuffix(filepath.Base(path), ".seg"))
	}
	if len(names) == 0 {
		tb.Fatal("there are no golden files")
	}
	return names
}

// FuzzFile changes whole files, with their checksums made valid or not.
func FuzzFile(f *testing.F) {
	for _, name := range []string{"example", "numbers", "indexes"} {
		f.Add(readFile(f, goldenPath(name+".seg")), name != "numbers")
	}
	f.Fuzz(func(t *testing.T, data []byte, mend bool) {
		data = slices.Clone(data)
		if mend {
			mendChecksums(data)
		}
		checkSafe(t, data)
	})
}

// sectionsOf takes a sound file apart.
func sectionsOf(tb testing.TB, data []byte) (sections []*container.Section) {
	file := &container.File{Data: data}
	if err := file.Guard(func() { file.Open(); sections = file.Sections() }); err != nil {
		tb.Fatal(err)
	}
	return sections
}

// withSection puts a file together again, with one section replaced or added.
func withSection(sections []*container.Section, id container.SectionID, content []byte) []byte {
	var file bytes.Buffer
	w := container.NewWriter(&file)
	for _, s := range sections {
		if s.SectionID != id {
			w.Add(s.SectionID, s.Unchecked())
		}
	}
	w.Add(id, content)
	_, _, _ = w.Close()
	return file.Bytes()
}

// FuzzSection replaces one section of a sound file, so that every input reaches the parser of some section.
func FuzzSection(f *testing.F) {
	var files [][]*container.Section
	for i, name := range goldenNames(f) {
		files = append(files, sectionsOf(f, readFile(f, goldenPath(name+".seg"))))
		for j, s := range files[i] {
			if name != "empty" && (name != "types" || j%5 == 0) {
				f.Add(uint8(i), uint8(j), s.Unchecked())
			}
		}
	}
	f.Fuzz(func(t *testing.T, file, section uint8, content []byte) {
		sections := files[int(file)%len(files)]
		checkSafe(t, withSection(sections, sections[int(section)%len(sections)].SectionID, content))
	})
}

func TestEveryTruncationIsRefused(t *testing.T) {
	data := readFile(t, goldenPath("example.seg"))
	for size := range len(data) {
		_, err := FromBytes("test.seg", data[:size:size])
		wantDamage(t, err, "test.seg", size)
	}
}

func TestDamageIsReportedWithItsColumnAndOffset(t *testing.T) {
	data := readFile(t, goldenPath("example.seg"))
	at := bytes.Index(data, []byte("LimaOslo"))
	data[at] = 'R'
	_, err := readEverything(data)
	want := `segment file test.seg, section dictionary of "city", offset 64: checksum mismatch in the 72 bytes from here`
	if err == nil || err.Error() != want {
		t.Fatalf("got %v, want %s", err, want)
	}
}

func TestWarmingChecksEverySection(t *testing.T) {
	sound := readFile(t, goldenPath("startree.seg"))
	if err := fromBytes(t, sound).Warm(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, section := range sectionsOf(t, sound) {
		if section.Kind == container.SectionSegment || section.Kind == container.SectionSchema { // which Open reads
			continue
		}
		data := slices.Clone(sound)
		data[cap(sound)-cap(section.Unchecked())+section.Len()-1]++
		wantDamage(t, fromBytes(t, data).Warm(t.Context()), "test.seg", len(data))
	}
}

func TestFilesFromNewerReleases(t *testing.T) {
	sound, _ := exampleTable().build(t)
	optional := withSection(sectionsOf(t, sound), container.SectionID{Owner: 7, Kind: 999}, []byte("an index of the future"))
	s := fromBytes(t, optional)
	if err := errors.Join(s.Verify(), s.HexDump(io.Discard)); err != nil {
		t.Errorf("an unknown optional section was not skipped: %v", err)
	}

	required, version := slices.Clone(optional), slices.Clone(sound)
	required[len(required)-64-24+6], version[8] = 1, 3
	if _, err := FromBytes("test.seg", version); wantDamage(t, err, "test.seg", len(version)) != "header" || errors.Is(err, format.ErrTooNew) {
		t.Errorf("a damaged version number gives %v", err)
	}
	mendChecksums(required)
	mendChecksums(version)
	for want, data := range map[string][]byte{"a required section of kind 999": required, "version 3": version} {
		_, err := FromBytes("test.seg", data)
		wantDamage(t, err, "test.seg", len(data))
		if !errors.Is(err, format.ErrTooNew) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s to be too new", err, want)
		}
	}
}

func TestFileThatShrinksUnderItsMappingGivesAnError(t *testing.T) {
	path := requestLog(20_000).writeFile(t)
	s := open(t, path)
	src, size := s.Source(), int(s.Summary().Bytes)
	var millis segment.Column
	var mask segment.Mask
	filter := func() { millis.Filter(5, 100, 200, &mask) }
	guard(t, src, func() { millis = src.Column("millis"); filter() })
	if err := os.Truncate(path, 0); err != nil {
		t.Fatal(err)
	}
	// The block has been checked, so this fault is inside a kernel.
	if section := wantDamage(t, src.Guard(filter), path, size); section != `values of "millis"` {
		t.Errorf("the fault is reported in %s", section)
	}
	wantDamage(t, src.Guard(func() { src.Column("zone") }), path, size)
	wantDamage(t, s.Verify(), path, size)
	_, err := Build(t.Context(), io.Discard, src, Options{})
	wantDamage(t, err, path, size)
}
