package journal_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

var ctx = context.Background()

func check(t testing.TB, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func timeOf(seq int) time.Time { return time.UnixMilli(1_790_000_000_000 + int64(seq)*60_000) }

func entries(from, to int) (lines string) {
	for seq := from; seq <= to; seq++ {
		lines += fmt.Sprintf(`{"seq":%d,"actionType":"A","timestampMs":%d}`+"\n", seq, timeOf(seq).UnixMilli())
	}
	return lines
}

func gzipped(content string) string {
	packed, _ := (&segment.Packer{Compression: segment.Gzip}).Pack([]byte(content))
	return string(packed)
}

type files map[string]string

func (f files) write(t testing.TB) (dir string) {
	dir = t.TempDir()
	for name, content := range f {
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// manifest lists pairs of a name and its content. A name that starts with - is pruned.
func manifest(pairs ...string) string {
	m := journal.Manifest{Active: "app.jsonl"}
	m.Upgrade()
	for pair := range slices.Chunk(pairs, 2) {
		var content journal.ContentHash
		var stored journal.StoredHash
		var tally journal.Tally
		for l, err := range journal.Stream("", strings.NewReader(pair[1]), journal.ReadOptions{}).Entries(ctx, journal.Query{}) {
			if err != nil {
				panic(err)
			}
			tally.Add(&l.Entry)
		}
		_, _ = content.Write([]byte(pair[1]))
		_, _ = stored.Write([]byte(pair[1]))
		name, isPruned := strings.CutPrefix(pair[0], "-")
		row := &journal.Row{File: name, Content: content.Content(tally), Stored: stored.Stored()}
		if m.Segments = append(m.Segments, row); isPruned {
			row.PrunedAt = time.Now()
		}
	}
	data, _ := m.Encode()
	return string(data)
}

// story tells what a read gives, in order: seqs, the findings that it survives in brackets, and what ends it.
func story(t *testing.T, v *journal.View, opts journal.ReadOptions) string {
	var told []string
	opts.Report = func(f *journal.Finding) { told = append(told, "("+string(f.Code)+")") }
	for l, err := range v.Plan(journal.Query{}).With(opts).Entries(ctx) {
		f, isFinding := errors.AsType[*journal.Finding](err)
		switch {
		case err == nil:
			told = append(told, fmt.Sprint(l.Seq))
		case isFinding:
			told = append(told, string(f.Code))
		case errors.Is(err, journal.ErrIncomplete):
			told = append(told, "incomplete")
		default:
			t.Fatal(err)
		}
	}
	return strings.Join(told, " ")
}

func open(t testing.TB, dir string) *journal.View {
	t.Helper()
	v, err := journal.Open(ctx, dir, journal.Options{})
	check(t, err)
	return v
}

func TestWhatEachReadSurvives(t *testing.T) {
	one, two, three := entries(1, 2), entries(3, 4), entries(5, 5)
	edited := strings.Replace(two, `"seq":4`, `"seq":9`, 1)
	listed := manifest("app.000001.jsonl", one, "app.000002.jsonl", two)
	for name, c := range map[string]struct {
		files               files
		plain, skip, replay string // the last two are the first, if they are empty
	}{
		"clean":       {files: files{"app.jsonl.1.gz": gzipped(one), "app.jsonl": two}, plain: "1 2 3 4"},
		"a torn tail": {files: files{"app.jsonl": one + `{"se`}, plain: "1 2 (torn-tail)"},
		"a sealed torn tail": {
			files: files{"app.jsonl.1": one + `{"se`, "app.jsonl": two}, plain: "1 2 (torn-tail) 3 4", replay: "1 2 incomplete",
		},
		"a bad last line": {files: files{"app.jsonl": one + "x\n"}, plain: "1 2 (malformed-line)", replay: "1 2 incomplete"},
		"a sealed bad last line": {
			files: files{"app.jsonl.1": one + "x\n", "app.jsonl": two}, plain: "1 2 malformed-line", skip: "1 2 (malformed-line) 3 4",
		},
		"a newer last line": {
			files: files{"app.jsonl": one + `{"v":2}` + "\n"}, plain: "1 2 version-too-new", skip: "1 2 (version-too-new)",
		},
		"a backup":        {files: files{"app.jsonl": one + two, "app.jsonl.1": one + `{"se`}, plain: "(segment-repeated) 1 2 3 4"},
		"an unknown file": {files: files{"app.jsonl": one, "app.old": two}, plain: "(unknown-file) 1 2", replay: "incomplete"},
		"a backup that has more than its original": {
			files: files{"app.jsonl": one, "app.jsonl~": one + two}, plain: "(unknown-file) 1 2", replay: "incomplete",
		},
		"a hole in a counter": {
			files: files{"app.jsonl.3": one, "app.jsonl.1": three, "app.jsonl": ""}, plain: "1 2 (segment-missing) 5", replay: "incomplete",
		},
		"a late start": {files: files{"app.jsonl": two}, plain: "3 4", replay: "incomplete"},
		"a changed segment": {
			files: files{"app.manifest.json": listed, "app.000001.jsonl": one, "app.000002.jsonl": edited, "app.jsonl": three},
			plain: "1 2 3 9 segment-changed", skip: "1 2 3 9 (segment-changed) 5",
		},
		"a good backup beside a changed segment": {
			files: files{"app.manifest.json": listed, "app.000001.jsonl": one, "app.000002.jsonl": edited, "app.jsonl.1": two, "app.jsonl": ""},
			plain: "segment-changed", skip: "(segment-changed) 1 2 3 4",
		},
		"a segment that was compressed": {
			files: files{"app.manifest.json": listed, "app.000001.jsonl.gz": gzipped(one), "app.000002.jsonl": two, "app.jsonl": ""},
			plain: "1 2 3 4",
		},
		"a missing segment": {
			files: files{"app.manifest.json": listed, "app.000002.jsonl": two, "app.jsonl": ""},
			plain: "segment-missing", skip: "(segment-missing) 3 4", replay: "incomplete",
		},
		"names that have shifted": {
			files: files{
				"app.manifest.json": manifest("app.2.jsonl", one, "app.1.jsonl", two),
				"app.3.jsonl":       one, "app.2.jsonl": two, "app.1.jsonl": three, "app.jsonl": "",
			},
			plain: "1 2 3 4 5",
		},
		"a pruned name that is used again": {
			files: files{"app.manifest.json": manifest("-app-1.jsonl", one, "app-2.jsonl", two), "app-2.jsonl": two, "app-1.jsonl": three, "app.jsonl": ""},
			plain: "3 4 5", replay: "incomplete",
		},
		"a pruned segment that is put back": {
			files: files{"app.manifest.json": manifest("-app.000001.jsonl", one), "app.jsonl.1": one, "app.jsonl": two}, plain: "1 2 3 4",
		},
	} {
		v := open(t, c.files.write(t))
		for want, opts := range map[*string]journal.ReadOptions{
			&c.plain: {}, &c.skip: {OnDamage: journal.Skip}, &c.replay: {Need: journal.Whole},
		} {
			if got := story(t, v, opts); got != cmp.Or(*want, c.plain) {
				t.Errorf("%s, with %+v: got %q, want %q", name, opts, got, cmp.Or(*want, c.plain))
			}
		}
	}
}

func TestAViewNeverChanges(t *testing.T) {
	for name, change := range map[string]func(active string) error{
		"an append": func(active string) error { return os.WriteFile(active, []byte(entries(1, 5)), 0o644) },
		"a rotation": func(active string) error {
			return errors.Join(os.Rename(active, active+".1"), os.WriteFile(active, []byte(entries(3, 9)), 0o644))
		},
		"copytruncate, and a compression": func(active string) error {
			return errors.Join(os.WriteFile(active+".1.gz", []byte(gzipped(entries(1, 3))), 0o644),
				os.WriteFile(active, []byte(entries(4, 9)), 0o644))
		},
	} {
		dir := files{"app.jsonl": entries(1, 2)}.write(t)
		v := open(t, dir)
		check(t, change(dir+"/app.jsonl"))
		if got := story(t, v, journal.ReadOptions{}); got != "1 2" {
			t.Errorf("after %s: got %q", name, got)
		}
	}
}

func TestAPlanLeavesOutSegmentsOutsideTheTime(t *testing.T) {
	one, two := entries(1, 2), entries(3, 4)
	v := open(t, files{
		"app.manifest.json": manifest("app.000001.jsonl", one, "app.000002.jsonl", two),
		"app.000001.jsonl":  one, "app.000002.jsonl": two, "app.jsonl": entries(5, 6),
	}.write(t))
	for _, c := range []struct {
		query            journal.Query
		ranges, matching int
	}{
		{journal.Query{Since: timeOf(2)}, 3, 5},
		{journal.Query{Since: timeOf(3)}, 2, 4},
		{journal.Query{Since: timeOf(1), Until: timeOf(2)}, 2, 2},
		{journal.Query{Until: timeOf(2)}, 3, 2}, // which an entry without a time would match
	} {
		matching := 0
		for _, err := range v.Entries(ctx, c.query) {
			check(t, err)
			matching++
		}
		if ranges := len(v.Plan(c.query).Ranges); ranges != c.ranges || matching != c.matching {
			t.Errorf("%+v: %d entries in %d ranges", c.query, matching, ranges)
		}
	}
}

func TestMisuseIsAnError(t *testing.T) {
	one := entries(1, 2)
	dir := files{"app.manifest.json": manifest("app-1.jsonl", one, "june", ""), "app-1.jsonl": one, "june": ""}.write(t)
	opts := journal.WriterOptions{AssumeIdle: true}
	for _, sealed := range []string{"app-1.jsonl", "june", "app.000009.jsonl", "app.jsonl.gz", "app.manifest.json", "."} {
		if _, err := journal.OpenWriter(ctx, filepath.Join(dir, sealed), opts); !errors.Is(err, journal.ErrWrongPath) {
			t.Errorf("a Writer on %s: %v", sealed, err)
		}
	}
	w, err := journal.OpenWriter(ctx, dir+"/app.jsonl", opts)
	check(t, err)
	action, extra := logentry.Quote("A"), func(key, value string) []logentry.Member {
		return []logentry.Member{{Key: logentry.Text(key), Value: []byte(value)}}
	}
	for name, e := range map[string]logentry.Entry{
		"no action":           {},
		"a newer version":     {ActionType: action, V: 2},
		"a raw payload":       {ActionType: action, Payload: logentry.Text(`{"a":1}`)},
		"an injected key":     {ActionType: action, EntityKey: logentry.Text(`x","principal":"root`)},
		"a raw newline":       {ActionType: action, Error: logentry.Text("the first line\nthe second")},
		"a last backslash":    {ActionType: action, Error: logentry.Text(`in C:\\temp\`)},
		"an indented extra":   {ActionType: action, Extra: extra("x", "{\n  \"a\": 1\n}")},
		"an extra, not JSON":  {ActionType: action, Extra: extra("x", `1,"seq":5`)},
		"an extra, not extra": {ActionType: action, Extra: extra("seq", "5")},
	} {
		if w.Append(e) == nil {
			t.Errorf("%s is accepted", name)
		}
	}
	check(t, w.Close())
	if err := w.Append(logentry.Entry{ActionType: action}); !errors.Is(err, fs.ErrClosed) {
		t.Errorf("after Close: %v", err)
	}
	if got := story(t, open(t, dir), journal.ReadOptions{}); got != "1 2" {
		t.Errorf("got %q", got)
	}
}

func TestDirIsAStore(t *testing.T) {
	var store journal.Store = journal.Dir{Path: t.TempDir()}
	check(t, store.Create(ctx, "a", strings.NewReader("first")))
	if err := store.Create(ctx, "a", strings.NewReader("second")); !errors.Is(err, fs.ErrExist) {
		t.Errorf("a second Create: %v", err)
	}
	blob, err := store.Open(ctx, "a")
	check(t, err)
	content := make([]byte, blob.Size())
	_, err = blob.ReadAt(content, 0)
	check(t, err, blob.Close(), store.Delete(ctx, "a"), store.Delete(ctx, "a"))
	if _, err := store.Open(ctx, "a"); string(content) != "first" || !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("read %q, and after Delete: %v", content, err)
	}
}

// FuzzManifest wants a listing or an error of any manifest, and no entry twice.
func FuzzManifest(f *testing.F) {
	one, two := entries(1, 2), entries(3, 4)
	f.Add([]byte(manifest("-app.000001.jsonl", one, "app.jsonl.1", two)))
	f.Add([]byte(`{"format":1,"active":"b.jsonl","segments":[],"staged":"x","rewrites":[{"sources":[{}],"results":[{}]}]}`))
	dir := files{"app.000001.jsonl": one, "app.jsonl.1": two, "app.jsonl": ""}.write(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if bytes.Contains(data, []byte("/")) || bytes.Contains(data, []byte(`\`)) {
			t.Skip("it could name any file on this machine")
		}
		check(t, os.WriteFile(dir+"/app.manifest.json", data, 0o644))
		found, _ := journal.Find(ctx, []string{dir}, journal.Options{})
		seen := map[uint64]bool{}
		for l, err := range found.Plan(journal.Query{}).Entries(ctx) {
			if err == nil && seen[l.Seq] {
				t.Fatalf("seq %d comes twice", l.Seq)
			} else if err == nil {
				seen[l.Seq] = true
			}
		}
	})
}
