package segment_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"jrnl/internal/sample"
	"jrnl/pkg/segment"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type memory struct{ *bytes.Reader }

func (memory) Close() error { return nil }

func sourceOf(stored []byte) segment.Source {
	return segment.Source{Blob: memory{bytes.NewReader(stored)}, Compression: segment.Detect(stored, "")}
}

// read returns each line's seq or damage, with its line number.
func read(source segment.Source, opts segment.Options) (lines []string, _ error) {
	type line struct {
		index int64
		what  string
	}
	type result struct {
		*segment.Block
		lines []line
	}
	decode := func(b *segment.Block) (r result) {
		for r.Block = b; b.Next(); {
			what := fmt.Sprint(b.Line.Seq)
			if b.Line.Damage != nil {
				what = string(b.Line.Damage.Code)
			}
			r.lines = append(r.lines, line{b.Line.Index, what})
		}
		return r
	}
	open := func(int) (segment.Source, error) { return source, nil }
	for r, err := range segment.Scan(context.Background(), 1, open, opts, func() func(*segment.Block) result { return decode }) {
		if err != nil {
			return lines, err
		}
		for _, l := range r.lines {
			lines = append(lines, fmt.Sprint(r.LinesBefore+l.index+1, ":", l.what))
		}
	}
	return lines, nil
}

func entry(seq int) string { return fmt.Sprintf(`{"seq":%d,"actionType":"A"}`+"\n", seq) }

func pack(c segment.Compression, pieces ...string) (stored []byte) {
	for _, piece := range pieces {
		packed, _ := (&segment.Packer{Compression: c}).Pack([]byte(piece))
		stored = append(stored, packed...)
	}
	return stored
}

func flip(stored []byte, at int) []byte {
	stored[at] ^= 1
	return stored
}

func TestDamage(t *testing.T) {
	hole, long := strings.Repeat("\x00", 5000), strings.Repeat("x", 5000)
	zstdFrame, gzipMember := len(pack(segment.Zstd, entry(1))), len(pack(segment.Gzip, entry(1)))
	three := func(c segment.Compression) []byte { return pack(c, entry(1), entry(2), entry(3)) }
	for name, c := range map[string]struct {
		stored         []byte
		want, salvaged string
	}{
		"a torn tail":          {stored: []byte(entry(1) + `{"seq"`), want: "1:1 2:torn-tail"},
		"a long line":          {stored: []byte(entry(1) + long + "\n" + entry(3)), want: "1:1 2:line-too-long 3:3"},
		"a long last line":     {stored: []byte(entry(1) + long), want: "1:1 2:line-too-long"},
		"a hole":               {stored: []byte(hole + entry(1) + entry(2)), want: "1:nul-bytes 1:1 2:2"},
		"a hole in a fragment": {stored: []byte(entry(1) + `{"se` + hole + entry(2)), want: "1:1 2:nul-bytes 2:2"},
		"a compressed hole":    {stored: pack(segment.Gzip, hole+entry(1)), want: "1:nul-bytes 1:1"},
		"padded gzip":          {stored: append(three(segment.Gzip), hole...), want: "1:1 2:2 3:3"},
		"a cut gzip":           {stored: three(segment.Gzip)[:2*gzipMember-2], want: "1:1 2:2 3:bad-compression"},
		"a cut frame":          {stored: three(segment.Zstd)[:zstdFrame+9], want: "1:1 2:bad-compression"},
		"a bad frame": {
			stored: flip(three(segment.Zstd), 2*zstdFrame-1), want: "1:1 2:bad-compression", salvaged: "1:1 2:bad-compression 2:3",
		},
		"a bad frame header": {
			stored: flip(three(segment.Zstd), zstdFrame), want: "1:1 2:bad-compression", salvaged: "1:1 2:bad-compression 2:3",
		},
		"a bad member": {
			stored: flip(three(segment.Gzip), 2*gzipMember-6), want: "1:1 2:2 3:bad-compression", salvaged: "1:1 2:bad-compression 2:3",
		},
	} {
		for salvage, want := range map[bool]string{false: c.want, true: cmp.Or(c.salvaged, c.want)} {
			source := sourceOf(c.stored)
			source.Salvage = salvage
			lines, err := read(source, segment.Options{MaxLine: 1000, BlockSize: 256})
			if got := strings.Join(lines, " "); got != want || err != nil {
				t.Errorf("%s, salvage %v: got %q, %v; want %q", name, salvage, got, err, want)
			}
		}
	}
}

// Frames of other tools end anywhere, and need not state their size.
func TestAnyFramingGivesTheSameLines(t *testing.T) {
	content := sample.New(sample.Options{}).Lines(40)
	starts := []int64{0}
	for line := range bytes.Lines(content) {
		starts = append(starts, starts[len(starts)-1]+int64(len(line)))
	}
	rapid.Check(t, func(t *rapid.T) {
		var stored []byte
		for rest := content; len(rest) > 0; {
			piece := rest[:min(len(rest), rapid.IntRange(0, 3000).Draw(t, "frame"))]
			if rest = rest[len(piece):]; rapid.IntRange(0, 9).Draw(t, "kind") > 0 {
				stored = append(stored, pack(segment.Zstd, string(piece))...)
			} else {
				stored = zstd.EncodeTo(stored, piece)
			}
		}
		from, to := rapid.IntRange(0, 39).Draw(t, "from"), rapid.IntRange(1, 40).Draw(t, "to")
		from, to = min(from, to-1), max(from+1, to)
		var want []string
		for i := from; i < to; i++ {
			want = append(want, fmt.Sprint(i-from+1, ":", i+1))
		}
		source, seen := sourceOf(stored), [2]bytes.Buffer{}
		if source.From, source.To = starts[from], starts[to]; rapid.Bool().Draw(t, "whole") {
			source.From, source.To, source.Content, source.Stored, want = 0, 0, &seen[0], &seen[1], nil
		}
		opts := segment.Options{BlockSize: rapid.IntRange(1, 5000).Draw(t, "block"), Workers: rapid.IntRange(1, 5).Draw(t, "workers")}
		got, err := read(source, opts)
		isRight := slices.Equal(got, want)
		if want == nil {
			isRight = len(got) == 40 && bytes.Equal(seen[0].Bytes(), content) && bytes.Equal(seen[1].Bytes(), stored)
		}
		if err != nil || !isRight {
			t.Fatalf("got %v, %v; want %v", got, err, want)
		}
	})
}

// FuzzFrames holds the reading of frames on all cores equal to that of the stream on one.
func FuzzFrames(f *testing.F) {
	f.Add(pack(segment.Zstd, entry(1), entry(2)[:9], entry(2)[9:], ""))
	f.Add(pack(segment.Gzip, entry(1), entry(2)))
	f.Fuzz(func(t *testing.T, stored []byte) {
		opts := segment.Options{MaxLine: 1 << 20, BlockSize: 64 << 10}
		source := sourceOf(stored)
		if source.Compression != segment.Zstd && source.Compression != segment.Gzip {
			t.Skip()
		}
		got, err1 := read(source, opts)
		want, err2 := read(segment.Source{Stream: bytes.NewReader(stored)}, opts)
		source.Salvage = true
		salvaged, err3 := read(source, opts)
		if err := errors.Join(err1, err2, err3); err != nil {
			t.Fatal(err)
		}
		isBad := func(lines []string) bool {
			return slices.ContainsFunc(lines, func(l string) bool { return strings.HasSuffix(l, "bad-compression") })
		}
		if isBad(got) != isBad(want) || !isBad(got) && (!slices.Equal(got, want) || !slices.Equal(salvaged, want)) {
			t.Fatalf("got %v, salvaged %v, want %v", got, salvaged, want)
		}
	})
}

func TestScanEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	never, _ := io.Pipe()
	open := func(int) (segment.Source, error) {
		cancel()
		return segment.Source{Stream: never}, nil
	}
	var last error
	for _, err := range segment.Scan(ctx, 1, open, segment.Options{}, func() func(*segment.Block) int64 { return (*segment.Block).Lines }) {
		last = err
	}
	if !errors.Is(last, context.Canceled) {
		t.Errorf("got %v", last)
	}
}

func ExampleScan() {
	open := func(int) (segment.Source, error) {
		return segment.Source{Stream: strings.NewReader(`{"actionType":"Open"}` + "\n" + `{"actionType":"Depo`)}, nil
	}
	actions := func(b *segment.Block) (names []string) {
		for b.Next() {
			if b.Line.Damage != nil {
				names = append(names, string(b.Line.Damage.Code))
			} else {
				names = append(names, b.Line.ActionType.String())
			}
		}
		return names
	}
	newWorker := func() func(*segment.Block) []string { return actions }
	for names, err := range segment.Scan(context.Background(), 1, open, segment.Options{}, newWorker) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(strings.Join(names, "\n"))
	}
	// Output:
	// Open
	// torn-tail
}
