package keep

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"jrnl/internal/durable"
	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/internal/sample"
	"jrnl/internal/verify"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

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

func on(dir string, operate func(*journal.Journal) error) error {
	h, err := journal.Find([]string{dir}, journal.FindOptions{})
	if err != nil {
		return err
	}
	defer h.Close()
	return operate(h[0])
}

func yes(string) error { return nil }

// setUp makes a journal of nine entries: a listed and compressed segment, one that
// the application rotated, and an active file with that tail.
func setUp(t *testing.T, live, tail string) {
	source := sample.New(sample.Options{KeyEvery: 1})
	check(t, os.MkdirAll(live, 0o755), os.WriteFile(live+"/app.jsonl", source.Lines(3), 0o644),
		on(live, func(j *journal.Journal) error { return new(Keeper).Rotate(j, Rotation{Compress: segment.Zstd}) }),
		os.WriteFile(live+"/app-2026-09-21.jsonl", source.Lines(3), 0o644),
		os.WriteFile(live+"/app.jsonl", append(source.Lines(3), tail...), 0o644))
}

// seqs reads a journal as cat does.
func seqs(dir string) (found []uint64, err error) {
	err = on(dir, func(j *journal.Journal) error {
		return journal.Each(journal.History{j}.Parts(), journal.Options{}, func(b *segment.Block) error {
			found = append(found, b.Line.Seq)
			return nil
		})
	})
	return found, err
}

// A renamer stands for any rewrite that changes every entry.
type renamer struct{}

func (renamer) Commit(journal.Place) error { return nil }
func (renamer) Line(b *segment.Block, out *Output) error {
	out.Replace(b.Line.AppendChanged(nil, b.Line.Text, logentry.Change{Field: logentry.Principal, Value: []byte(`"renamed"`)}))
	return nil
}

func rewrite(k *Keeper, live, out string) error {
	return on(live, func(j *journal.Journal) error {
		_, err := k.Rewrite(j, Target{out, segment.Gzip}, Edit{Operation: "test", WithActive: true, NewEditor: func() Editor { return renamer{} }})
		return err
	})
}

func install(k *Keeper, live, out string) error {
	return on(out, func(c *journal.Journal) error {
		return on(live, func(j *journal.Journal) error { return k.Install(c, j) })
	})
}

type scenario struct {
	tail     string
	prepare  func(live, out string) error
	run      func(k *Keeper, live, out string) error
	done     fault.Kind // with which a second run says that the first had finished
	from, to uint64     // the seqs at the end, if they are not 1 to 9
	files    string     // in live at the end
}

const (
	untouched = "app-2026-09-21.jsonl app.000001.jsonl.zst app.jsonl app.manifest.json"
	installed = "app-2026-09-21.jsonl.gz app.000001.jsonl.gz app.jsonl app.manifest.json"
)

func scenarios() map[string]scenario {
	live := func(operate func(*Keeper, *journal.Journal) error) func(*Keeper, string, string) error {
		return func(k *Keeper, live, _ string) error {
			return on(live, func(j *journal.Journal) error { return operate(k, j) })
		}
	}
	seal := live(func(k *Keeper, j *journal.Journal) error { return k.Seal(j, segment.Gzip, yes) })
	installCopy := func(live, out string) error {
		return errors.Join(rewrite(new(Keeper), live, out), install(new(Keeper), live, out))
	}
	return map[string]scenario{
		"rotate": {tail: `{"seq":10,`, files: "app-2026-09-21.jsonl app.000001.jsonl.zst app.000002.jsonl.zst app.jsonl app.manifest.json",
			run: live(func(k *Keeper, j *journal.Journal) error { return k.Rotate(j, Rotation{Compress: segment.Zstd}) })},
		"rotate to": {files: untouched + " old",
			prepare: func(live, _ string) error { return os.Mkdir(live+"/old", 0o755) },
			run:     live(func(k *Keeper, j *journal.Journal) error { return k.Rotate(j, Rotation{To: j.Dir + "/old/september"}) })},
		"seal":   {run: seal, files: "app-2026-09-21.jsonl.gz app.000001.jsonl.zst app.jsonl app.manifest.json"},
		"repair": {tail: "bad line\n", run: live((*Keeper).Repair), files: untouched},
		"prune": {from: 7, to: 9, files: "app.jsonl app.manifest.json",
			prepare: func(live, out string) error { return seal(new(Keeper), live, out) },
			run:     live(func(k *Keeper, j *journal.Journal) error { return k.Prune(j, Retention{Keep: new(0)}, yes) })},
		"rewrite": {run: rewrite, done: fault.Exists, files: untouched},
		"rewrite into an empty directory": {run: rewrite, done: fault.Exists, files: untouched,
			prepare: func(_, out string) error { return os.Mkdir(out, 0o755) }},
		"install": {run: install, files: installed, prepare: func(live, out string) error { return rewrite(new(Keeper), live, out) }},
		"undo":    {run: live((*Keeper).Undo), done: fault.NoJournal, files: untouched, prepare: installCopy},
		"forget":  {run: live((*Keeper).Forget), files: installed, prepare: installCopy},
		"append": {tail: `{"seq":10,`, from: 1, to: 11, files: untouched, run: func(k *Keeper, live, _ string) error {
			w, err := k.OpenWriter(live+"/app.jsonl", KeyWindow, func(Step) {})
			if err != nil {
				return err
			}
			for _, key := range []string{"a", "b", "a"} {
				err = errors.Join(err, w.Append(logentry.Entry{ActionType: []byte("A"), Payload: []byte("{}"), IdempotencyKey: []byte(key)}))
			}
			return errors.Join(err, w.Close())
		}},
	}
}

func TestEveryCallMayFail(t *testing.T) {
	for name, s := range scenarios() {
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
	if s.prepare != nil {
		check(t, s.prepare(live, out))
	}
	if s.to == 0 {
		s.from, s.to = 1, 9
	}
	disk := newFaultyDisk(t, root, f, at)
	err := s.run(&Keeper{Guard: segment.Guard{Disk: durable.Disk{Before: disk.before}}}, live, out)
	disk.reboot()
	expect := func(when, dir string, firstMin, firstMax, lastMin, lastMax uint64) {
		got, err := seqs(dir)
		n := uint64(len(got))
		if err != nil || n == 0 || got[0] < firstMin || got[0] > firstMax || got[n-1] < lastMin || got[n-1] > lastMax ||
			got[n-1]-got[0]+1 != n || !slices.IsSorted(got) {
			t.Fatalf("call %d, %s: read %v, %v", at, when, got, err)
		}
	}
	expect("after the failure", live, 1, s.from, 9, s.to)
	if manifests, _ := filepath.Glob(out + "/*.manifest.json"); len(manifests) > 0 {
		expect("in the copy", out, 1, 1, 9, 9)
	}
	// What reported success is on disk with no second run.
	if err != nil {
		if err := s.run(new(Keeper), live, out); err != nil && fault.Of(err).Kind != s.done {
			t.Fatalf("call %d: the next run fails: %v", at, err)
		}
	}
	expect("at the end", live, s.from, s.from, s.to, s.to)
	if s.done == fault.Exists {
		expect("in the finished copy", out, 1, 1, 9, 9)
	}
	entries, _ := os.ReadDir(live)
	var files []string
	for _, entry := range entries {
		if entry.Name()[0] != '.' {
			files = append(files, entry.Name())
		}
	}
	check(t, on(live, func(j *journal.Journal) error {
		r, err := verify.Run(journal.History{j}, verify.Options{Strict: true, Ignore: []logentry.Code{verify.SegmentUnlisted}})
		if err == nil && (!r.OK || strings.Join(files, " ") != s.files || j.Manifest.Staged != "") {
			err = fmt.Errorf("call %d: files %v, findings %+v", at, files, r.Findings)
		}
		return err
	}))
	return disk.tripped
}

func TestRotateGivesWayToAProducerThatStarts(t *testing.T) {
	for _, restarts := range []bool{false, true} {
		live := t.TempDir()
		setUp(t, live, "")
		var producer *os.File
		k := new(Keeper)
		k.Disk.Before = func(op durable.Op, path string) (err error) {
			if op == durable.OpRename && producer == nil { // after jrnl has found the file idle
				producer, err = os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
			}
			return err
		}
		finish := func() error {
			_, err := producer.WriteString(`{"seq":10,"actionType":"A"}` + "\n")
			return errors.Join(err, producer.Close())
		}
		r := Rotation{Compress: segment.Zstd}
		if restarts {
			r.Reopen = finish
		}
		err := on(live, func(j *journal.Journal) error { return k.Rotate(j, r) })
		if !restarts {
			if _, statErr := os.Stat(live + "/app.000002.jsonl"); fault.Of(err).Kind != fault.Busy || !errors.Is(statErr, fs.ErrNotExist) {
				t.Fatalf("got %v, and the renamed file: %v", err, statErr)
			}
			err = finish()
		}
		if got, readErr := seqs(live); err != nil || readErr != nil || len(got) != 10 {
			t.Fatalf("read %v: %v, %v", got, err, readErr)
		}
	}
}

func TestPruneWorksOnAFullDisk(t *testing.T) {
	live := t.TempDir()
	setUp(t, live, "")
	k := new(Keeper)
	k.Disk.Before = func(op durable.Op, _ string) error {
		if op == durable.OpWrite || op == durable.OpMkdir {
			return syscall.ENOSPC
		}
		return nil
	}
	check(t, on(live, func(j *journal.Journal) error { return k.Prune(j, Retention{Keep: new(0)}, yes) }))
	if got, err := seqs(live); err != nil || got[0] != 4 {
		t.Fatalf("read %v: %v", got, err)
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
	if err := disk.Create(t.TempDir()+"/file", nil, durable.Private); err != nil || warnings.Len() == 0 {
		t.Fatalf("error %v, warnings %q", err, &warnings)
	}
}
