package keep_test

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/pkg/segment"
)

// A producer opens the active file just before the first call of some kind.
type producer struct {
	active string
	file   *os.File
}

func (p *producer) startBefore(op durable.Op, file string) *keep.Keeper {
	k := new(keep.Keeper)
	k.Disk.Before = func(now durable.Op, path string) (err error) {
		if now == op && filepath.Base(path) == file && p.file == nil {
			p.file, err = os.OpenFile(p.active, os.O_WRONLY|os.O_APPEND, 0)
		}
		return err
	}
	return k
}

func (p *producer) writeAndStop() error {
	_, err := p.file.WriteString(`{"seq":10,"actionType":"A"}` + "\n")
	return errors.Join(err, p.file.Close())
}

func expectTen(t *testing.T, live string) {
	t.Helper()
	if got, err := seqs(live); err != nil || len(got) != 10 || !slices.IsSorted(got) {
		t.Fatalf("read %v: %v", got, err)
	}
}

func TestRotateGivesWayToAProducerThatStarts(t *testing.T) {
	live := t.TempDir()
	setUp(t, live, "")
	p := &producer{active: live + "/app.jsonl"}
	err := rotate(keep.Rotation{Compress: segment.Zstd})(p.startBefore(durable.OpRename, "app.jsonl"), live, "")
	if _, statErr := os.Stat(live + "/app.000002.jsonl"); exit.Of(err).Kind != exit.Busy || !errors.Is(statErr, fs.ErrNotExist) {
		t.Fatalf("got %v, and the renamed file: %v", err, statErr)
	}
	check(t, p.writeAndStop())
	expectTen(t, live)
}

func TestRotateRestartsAProducerThatStarts(t *testing.T) {
	live := t.TempDir()
	setUp(t, live, "")
	p := &producer{active: live + "/app.jsonl"}
	r := keep.Rotation{Compress: segment.Zstd, Reopen: p.writeAndStop}
	check(t, rotate(r)(p.startBefore(durable.OpRename, "app.jsonl"), live, ""))
	expectTen(t, live)
}

func TestInstallGivesWayToAProducerThatStarts(t *testing.T) {
	for name, moment := range map[string]struct {
		op   durable.Op
		file string
	}{
		"before the commit": {durable.OpRename, ".app.manifest.json.tmp"},
		"during the swap":   {durable.OpRename, ".active"},
	} {
		t.Run(name, func(t *testing.T) {
			live, out := t.TempDir(), t.TempDir()
			setUp(t, live, "")
			check(t, redact(new(keep.Keeper), live, out))
			p := &producer{active: live + "/app.jsonl"}
			k := p.startBefore(moment.op, moment.file)
			if err := install(k, live, out); err == nil || exit.Of(err).Kind != exit.Busy || p.file == nil {
				t.Fatalf("got %v", err)
			}
			check(t, p.writeAndStop())
			expectTen(t, live)
			if len(k.Steps) != 2 {
				t.Errorf("only the two sealed segments were replaced, but the steps are %v", k.Steps)
			}
		})
	}
}

func TestInstallGivesWayToAProducerThatHasComeAndGone(t *testing.T) {
	live, out := t.TempDir(), t.TempDir()
	setUp(t, live, "")
	check(t, redact(new(keep.Keeper), live, out))
	p, k := &producer{active: live + "/app.jsonl"}, new(keep.Keeper)
	k.Disk.Before = func(op durable.Op, path string) (err error) {
		if filepath.Base(path) == ".app.manifest.json.tmp" && p.file == nil {
			p.file, err = os.OpenFile(p.active, os.O_WRONLY|os.O_APPEND, 0)
			return errors.Join(err, p.writeAndStop())
		}
		return nil
	}
	if err := install(k, live, out); err == nil || exit.Of(err).Kind != exit.Busy {
		t.Fatalf("got %v", err)
	}
	expectTen(t, live)
}

func TestAFailedInstallLeavesNoStageAndReportsNoStep(t *testing.T) {
	live, out := t.TempDir(), t.TempDir()
	setUp(t, live, "")
	check(t, redact(new(keep.Keeper), live, out))
	k := new(keep.Keeper)
	k.Disk.Before = func(op durable.Op, path string) error {
		if op == durable.OpWrite && filepath.Base(path) == "..active.tmp" {
			return syscall.ENOSPC
		}
		return nil
	}
	err := install(k, live, out)
	if _, statErr := os.Stat(live + "/.jrnl/app/staged"); err == nil || statErr == nil || len(k.Steps) > 0 {
		t.Fatalf("got %v, with the steps %v; the stage: %v", err, k.Steps, statErr)
	}
}
