package keep_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/guard"
	"jrnl/internal/keep"
	"jrnl/internal/rewrite"
	"jrnl/internal/sample"
	"jrnl/internal/verify"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

var ctx = context.Background()

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// scratch returns a directory in memory, where thousands of syncs take no time.
func scratch(t *testing.T) string {
	dir, err := os.MkdirTemp("/dev/shm", "jrnl")
	if err != nil {
		return t.TempDir()
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// An operation changes the journal in live. A rewrite goes to out.
type operation func(k *keep.Keeper, live, out string) error

func on(operate func(*keep.Keeper, *journal.View) error) operation {
	return func(k *keep.Keeper, live, _ string) error {
		v, err := journal.Open(ctx, live, journal.Options{})
		if err != nil {
			return err
		}
		return operate(k, v)
	}
}

func yes(string) error { return nil }

func rotate(r keep.Rotation) operation {
	return on(func(k *keep.Keeper, v *journal.View) error { return k.Rotate(ctx, v, r) })
}

func rotateTo(name string, c segment.Compression) operation {
	return func(k *keep.Keeper, live, out string) error {
		return rotate(keep.Rotation{To: filepath.Join(live, name), Compress: c})(k, live, out)
	}
}

var (
	seal = on(func(k *keep.Keeper, v *journal.View) error {
		return k.Seal(ctx, v, keep.Sealing{Compress: segment.Gzip, Confirm: yes})
	})
	prune  = on(func(k *keep.Keeper, v *journal.View) error { return k.Prune(ctx, v, keep.Retention{Keep: new(0)}, yes) })
	repair = on(func(k *keep.Keeper, v *journal.View) error { return k.Repair(ctx, v) })
	undo   = on(func(k *keep.Keeper, v *journal.View) error { return k.Undo(ctx, v) })
	forget = on(func(k *keep.Keeper, v *journal.View) error { return k.Forget(ctx, v) })
)

// redact stands for any rewrite that changes every entry.
func redact(k *keep.Keeper, live, out string) error {
	return on(func(k *keep.Keeper, v *journal.View) error {
		fields, _ := filter.ParseFields("principal")
		all, _ := filter.Spec{}.Compile(keep.Now())
		_, err := rewrite.Redact(ctx, rewrite.Job{Keeper: k, View: v, Dir: out, Compress: segment.Gzip}, fields, false, all.NewMatcher)
		return err
	})(k, live, out)
}

func install(k *keep.Keeper, live, out string) error {
	copied, err := journal.Open(ctx, out, journal.Options{})
	if err != nil {
		return err
	}
	return on(func(k *keep.Keeper, v *journal.View) error { return k.Install(ctx, copied, v) })(k, live, out)
}

// onFullDisk makes every write fail, and every new directory or file.
func onFullDisk(operate operation) operation {
	return func(k *keep.Keeper, live, out string) error {
		next := k.Disk.Before
		k.Disk.Before = func(op durable.Op, path string) error {
			if op == durable.OpWrite || op == durable.OpMkdir || op == durable.OpCreate {
				return syscall.ENOSPC
			}
			if next == nil {
				return nil
			}
			return next(op, path)
		}
		return operate(k, live, out)
	}
}

func appendKeys(k *keep.Keeper, live, _ string) error {
	w, err := k.OpenWriter(ctx, live+"/app.jsonl", false, func(keep.Step) {})
	if err != nil {
		return err
	}
	for _, key := range []string{"a", "b", "a"} {
		e := logentry.Entry{ActionType: []byte("A"), Payload: []byte("{}"), IdempotencyKey: []byte(key)}
		err = errors.Join(err, w.Append(e))
	}
	return errors.Join(err, w.Close())
}

func inLive(change func(path string) error, name string) operation {
	return func(_ *keep.Keeper, live, _ string) error { return change(filepath.Join(live, name)) }
}

func mkdir(path string) error { return os.Mkdir(path, 0o755) }

// setUp makes a journal of nine entries: a listed and compressed segment, one that
// the application rotated, and an active file with that tail.
func setUp(t *testing.T, live, tail string) {
	source := sample.New(sample.Options{KeyEvery: 1})
	check(t, os.MkdirAll(live, 0o755), os.WriteFile(live+"/app.jsonl", source.Lines(3), 0o644),
		rotate(keep.Rotation{Compress: segment.Zstd})(new(keep.Keeper), live, ""),
		os.WriteFile(live+"/app-2026-09-21.jsonl", source.Lines(3), 0o644),
		os.WriteFile(live+"/app.jsonl", append(source.Lines(3), tail...), 0o644))
}

// seqs reads a journal as cat does.
func seqs(dir string) (found []uint64, _ error) {
	v, err := journal.Open(ctx, dir, journal.Options{})
	if err != nil {
		return nil, err
	}
	for l, err := range v.Entries(ctx, journal.Query{}) {
		if err != nil {
			return found, err
		}
		found = append(found, l.Seq)
	}
	return found, nil
}

type scenario struct {
	tail     string
	prepare  []operation
	run      operation
	done     exit.Kind // with which a second run says that the first had finished
	from, to uint64    // the seqs at the end, if they are not 1 to 9
	files    string    // in live at the end
}

const (
	untouched = "app-2026-09-21.jsonl app.000001.jsonl.zst app.jsonl app.manifest.json"
	installed = "app-2026-09-21.jsonl.gz app.000001.jsonl.gz app.jsonl app.manifest.json"
	pruned    = "app.jsonl app.manifest.json"
)

var scenarios = map[string]scenario{
	"rotate": {
		tail: `{"seq":10,`, run: rotate(keep.Rotation{Compress: segment.Zstd}),
		files: "app-2026-09-21.jsonl app.000001.jsonl.zst app.000002.jsonl.zst app.jsonl app.manifest.json",
	},
	"rotate to":             {prepare: []operation{inLive(mkdir, "old")}, run: rotateTo("old/september", segment.None), files: untouched + " old"},
	"rotate to, compressed": {run: rotateTo("september", segment.Gzip), files: untouched + " september.gz"},
	"seal":                  {run: seal, files: "app-2026-09-21.jsonl.gz app.000001.jsonl.zst app.jsonl app.manifest.json"},
	"repair":                {tail: "bad line\n", run: repair, files: untouched},
	"prune":                 {prepare: []operation{seal}, run: prune, from: 7, to: 9, files: pruned},
	"prune a full disk":     {prepare: []operation{seal}, run: onFullDisk(prune), from: 7, to: 9, files: pruned},
	"prune a full disk without a lock": {
		prepare: []operation{seal, inLive(os.RemoveAll, ".jrnl")}, run: onFullDisk(prune), from: 7, to: 9, files: pruned,
	},
	"rewrite":                              {run: redact, done: exit.Exists, files: untouched},
	"rewrite into an empty directory":      {prepare: []operation{inLive(mkdir, "../out")}, run: redact, done: exit.Exists, files: untouched},
	"install":                              {prepare: []operation{redact}, run: install, files: installed},
	"install over files of the same names": {prepare: []operation{redact, install, inLive(os.RemoveAll, "../out"), redact}, run: install, files: installed},
	"undo":                                 {prepare: []operation{redact, install}, run: undo, done: exit.NoJournal, files: untouched},
	"forget":                               {prepare: []operation{redact, install}, run: forget, files: installed},
	"append":                               {tail: `{"seq":10,`, run: appendKeys, from: 1, to: 11, files: untouched},
}

func TestEveryCallMayFail(t *testing.T) {
	for name, s := range scenarios {
		for _, f := range []failure{oneError, fullDisk, killed, dataLost, powerCut} {
			t.Run(name+"/"+string(f), func(t *testing.T) {
				t.Parallel()
				root := scratch(t)
				for at := 0; s.try(t, fmt.Sprint(root, "/", at), f, at); at++ {
				}
			})
		}
	}
}

// try fails one call, and reports whether the run got that far.
func (s scenario) try(t *testing.T, root string, f failure, at int) bool {
	live, out := root+"/live", root+"/out"
	setUp(t, live, s.tail)
	for _, prepare := range s.prepare {
		check(t, prepare(new(keep.Keeper), live, out))
	}
	if s.to == 0 {
		s.from, s.to = 1, 9
	}
	disk := newFaultyDisk(t, root, f, at)
	err := s.run(&keep.Keeper{Guard: guard.Guard{Disk: durable.Disk{Before: disk.before}}}, live, out)
	disk.reboot()
	expect := func(when, dir string, firstMin, firstMax, lastMin, lastMax uint64) {
		got, err := seqs(dir)
		n := uint64(len(got))
		isRun := err == nil && n > 0 && got[n-1]-got[0]+1 == n && slices.IsSorted(got)
		if !isRun || got[0] < firstMin || got[0] > firstMax || got[n-1] < lastMin || got[n-1] > lastMax {
			t.Fatalf("call %d, %s: read %v, %v", at, when, got, err)
		}
	}
	expect("after the failure", live, 1, s.from, 9, s.to)
	if manifests, _ := filepath.Glob(out + "/*.manifest.json"); len(manifests) > 0 {
		expect("in the copy", out, 1, 1, 9, 9)
	}
	// What reported success is on disk with no second run.
	if err != nil {
		if err := s.run(new(keep.Keeper), live, out); err != nil && exit.Of(err).Kind != s.done {
			t.Fatalf("call %d: the next run fails: %v", at, err)
		}
	}
	expect("at the end", live, s.from, s.from, s.to, s.to)
	if s.done == exit.Exists {
		expect("in the finished copy", out, 1, 1, 9, 9)
	}
	if err := expectHealthy(live, s.files); err != nil {
		t.Fatalf("call %d: %v", at, err)
	}
	return disk.tripped
}

func expectHealthy(live, wantFiles string) error {
	entries, _ := os.ReadDir(live)
	var files []string
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			files = append(files, entry.Name())
		}
	}
	return on(func(_ *keep.Keeper, v *journal.View) error {
		opts := verify.Options{Strict: true, Ignore: []logentry.Code{verify.SegmentUnlisted}}
		r, err := verify.Run(ctx, journal.Selection{v}, opts)
		if err == nil && (!r.OK || strings.Join(files, " ") != wantFiles || v.Manifest.Staged != "") {
			err = fmt.Errorf("files %v, findings %v", files, r.Findings)
		}
		return err
	})(nil, live, "")
}

// TestLogrotateShiftsNamesAfterACrash would delete the newest segment, if the file
// that a compression supersedes were known by its name.
func TestLogrotateShiftsNamesAfterACrash(t *testing.T) {
	for at, tripped := 0, true; tripped; at++ {
		live, source := scratch(t), sample.New(sample.Options{})
		check(t, os.WriteFile(live+"/app.jsonl.1", source.Lines(3), 0o644), os.WriteFile(live+"/app.jsonl", source.Lines(3), 0o644))
		disk := newFaultyDisk(t, live, killed, at)
		_ = seal(&keep.Keeper{Guard: guard.Guard{Disk: durable.Disk{Before: disk.before}}}, live, "")
		disk.reboot()
		_, _ = os.Rename(live+"/app.jsonl.1", live+"/app.jsonl.2"), os.Rename(live+"/app.jsonl.1.gz", live+"/app.jsonl.2.gz")
		check(t, os.Rename(live+"/app.jsonl", live+"/app.jsonl.1"), os.WriteFile(live+"/app.jsonl", source.Lines(3), 0o644))
		err := seal(new(keep.Keeper), live, "")
		if got, readErr := seqs(live); err != nil || readErr != nil || len(got) != 9 || !slices.IsSorted(got) {
			t.Fatalf("call %d: read %v: %v, %v", at, got, err, readErr)
		}
		tripped = disk.tripped
	}
}

func TestUnsupportedDirectorySyncOnlyWarns(t *testing.T) {
	var warnings bytes.Buffer
	disk := durable.Disk{Warn: func(err error) { warnings.WriteString(err.Error()) }}
	disk.Before = func(op durable.Op, _ string) error {
		if op == durable.OpSyncDir {
			return syscall.EINVAL
		}
		return nil
	}
	if err := disk.Replace(t.TempDir()+"/file", nil, durable.Private); err != nil || warnings.Len() == 0 {
		t.Fatalf("error %v, warnings %q", err, &warnings)
	}
}
