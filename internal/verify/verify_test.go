package verify_test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"jrnl/internal/sample"
	"jrnl/internal/verify"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

func init() { _ = flag.Set("rapid.seed", "1") }

var ctx = context.Background()

type fataler interface{ Fatal(...any) }

// inspect verifies and reads a file of that content, or a stream.
func inspect(t fataler, path string, data []byte, scan segment.Options, asStream bool) (r *verify.Report, lines []byte, skipped int, readErr error) {
	if err := os.WriteFile(path, data, 0o644); err != nil {
		t.Fatal(err)
	}
	open := func() journal.Selection {
		if asStream {
			return journal.Selection{journal.Stream(path, bytes.NewReader(data), journal.ReadOptions{})}
		}
		h, err := journal.Find(ctx, []string{path}, journal.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return h
	}
	opts := journal.ReadOptions{Options: scan, Report: func(*journal.Finding) { skipped++ }}
	r, err := verify.Run(ctx, open(), verify.Options{Read: opts})
	if err != nil {
		t.Fatal(err)
	}
	for i := range r.Findings {
		r.Findings[i].Hint = "" // which differs for a stream
	}
	for l, err := range open().Plan(journal.Query{}).With(opts).Entries(ctx) {
		if readErr = err; err == nil {
			lines = append(append(lines, l.Text...), '\n')
		}
	}
	return r, lines, skipped, readErr
}

func conformance(t testing.TB) (lines [][]byte, findings []logentry.Code) {
	data, err := os.ReadFile("../../testdata/conformance/lines.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for text := range bytes.Lines(data) {
		var row struct {
			Line       string
			LineBase64 []byte
			Finding    logentry.Code
		}
		if err := json.Unmarshal(text, &row); err != nil {
			t.Fatal(err)
		}
		lines, findings = append(lines, append(append(row.LineBase64, row.Line...), '\n')), append(findings, row.Finding)
	}
	return lines, findings
}

func TestConformanceInTheMiddleOfAFile(t *testing.T) {
	lines, findings := conformance(t)
	path := filepath.Join(t.TempDir(), "app.jsonl")
	for i, line := range lines {
		r, _, _, _ := inspect(t, path, slices.Concat(lines[0], line, lines[0]), segment.Options{}, false)
		var want []*journal.Finding
		if findings[i] != "" {
			want = append(want, &journal.Finding{Code: findings[i], Position: journal.Position{Path: path, Line: 2, Offset: int64(len(lines[0]))}})
		}
		if !slices.EqualFunc(r.Findings, want, func(a, b *journal.Finding) bool { return a.Code == b.Code && a.Position == b.Position }) {
			t.Errorf("%s: found %+v, want %q", line, r.Findings, findings[i])
		}
	}
}

func TestCutAtEveryByte(t *testing.T) {
	data := sample.New(sample.Options{Memo: "家賃 \"é\" \x01"}).Lines(3)
	path := filepath.Join(t.TempDir(), "app.jsonl")
	for n := range data {
		whole, code, skips := data[:bytes.LastIndexByte(data[:n], '\n')+1], segment.TornTail, 1
		if data[n] == '\n' {
			whole, code, skips = data[:n+1], verify.UnterminatedRecord, 0
		} else if len(whole) == n {
			code, skips = "", 0
		}
		r, lines, skipped, err := inspect(t, path, data[:n], segment.Options{}, false)
		if err != nil || !bytes.Equal(lines, whole) || skipped != skips || !r.OK || r.Counts[code] != r.Warnings || (r.Warnings == 1) != (code != "") {
			t.Fatalf("cut at %d: read %d bytes, skipped %d, error %v, report %+v", n, len(lines), skipped, err, r)
		}
	}
}

func TestResultsDoNotDependOnBlocksOrCores(t *testing.T) {
	pool, _ := conformance(t)
	good := slices.Collect(bytes.Lines(sample.New(sample.Options{KeyEvery: 2}).Lines(60)))
	pool = append(pool, []byte("\n"), []byte("\r\n"), []byte("{\n"), []byte(`{"seq":`), slices.Concat([]byte("\xEF\xBB\xBF"), good[0]), append(bytes.Repeat([]byte("x"), 3000), '\n'))
	path := filepath.Join(t.TempDir(), "app.jsonl")
	rapid.Check(t, func(t *rapid.T) {
		data := slices.Concat(rapid.SliceOfN(rapid.OneOf(rapid.SampledFrom(good), rapid.SampledFrom(good), rapid.SampledFrom(pool)), 1, 30).Draw(t, "lines")...)
		scan := segment.Options{MaxLine: 2000, BlockSize: rapid.IntRange(1, 3000).Draw(t, "block"), Workers: rapid.IntRange(1, 6).Draw(t, "workers")}
		want, wantLines, wantSkipped, wantErr := inspect(t, path, data, segment.Options{MaxLine: 2000, Workers: 1}, false)
		got, lines, skipped, err := inspect(t, path, data, scan, rapid.Bool().Draw(t, "stream"))
		if !reflect.DeepEqual(got, want) || !bytes.Equal(lines, wantLines) || skipped != wantSkipped || (err == nil) != (wantErr == nil) || err != nil && err.Error() != wantErr.Error() {
			t.Fatalf("got  %+v, %v\nwant %+v, %v", got, err, want, wantErr)
		}
	})
}

// FuzzScan holds the decoding of a block equal to that of its lines one by one.
func FuzzScan(f *testing.F) {
	lines, _ := conformance(f)
	for i := 1; i < len(lines); i++ {
		f.Add(slices.Concat(lines[i], lines[i-1]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var whole, single logentry.Decoder
		whole.Reset(data)
		from := 0
		for line := range bytes.Lines(data) {
			var got, want logentry.Entry
			text := bytes.TrimSuffix(line, []byte("\n"))
			end, damage := whole.DecodeLine(from, &got)
			err := single.Decode(text, &want)
			if end != from+len(text) || (damage == nil) != (err == nil) || err != nil && damage.Error() != err.Error() {
				t.Fatalf("%q: ends at %d with %v, but alone gives %v", line, end-from, damage, err)
			}
			if err == nil && (!bytes.Equal(got.Append(nil), want.Append(nil)) || whole.ValidUTF8() != single.ValidUTF8() || whole.PayloadIsJSON() != single.PayloadIsJSON()) {
				t.Fatalf("%q reads differently in a block", line)
			}
			from += len(line)
		}
	})
}
