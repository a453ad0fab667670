package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"jrnl/internal/sample"
)

func TestRotateAndALiveProducer(t *testing.T) {
	h := newHistory(t)
	producer := startProducer(t, h.active)
	producer.send(t, h.next(20))
	eventually(func() bool { info, _ := os.Stat(h.active); return info.Size() > 0 })
	if _, stderr, code := jrnl(t, "rotate", h.dir); code != 4 || !strings.Contains(stderr, fmt.Sprintf("(pid %d)", producer.Process.Pid)) {
		t.Fatalf("exit %d: %s", code, stderr)
	}
	for _, args := range [][]string{{"append", h.active, "--action", "A"}, {"rotate", h.dir, "--reopen", "true", "--wait", "100ms", "--compress", "zstd"}} {
		if _, stderr, code := jrnl(t, args...); code != 4 {
			t.Fatalf("%v: exit %d: %s", args, code, stderr)
		}
	}
	// The file is renamed by now, and the producer goes on writing it.
	rotate := start(t, "jrnl", "rotate", h.dir, "--reopen", "echo restarting", "--compress", "zstd")
	eventually(func() bool { return rotate.stderr.String() != "" })
	producer.send(t, h.next(20))
	producer.finish(t)
	rotate.finish(t)
	h.add(1)
	h.expectWhole()
	if out := succeed(t, "verify", "--strict", "--require-manifest", h.dir); !strings.Contains(out, "covers 40 entries") {
		t.Error(out)
	}
}

func TestReadersStayExactWhileRotating(t *testing.T) {
	h := newHistory(t)
	h.add(1)
	tail := start(t, "jrnl", "tail", "-f", h.dir)
	tail.expect(t, h.want)
	rotating := start(t, "sh", "-c", `while [ ! -e "$0/stop" ]; do jrnl rotate --compress zstd "$0" || exit; done`, h.dir)
	appending := start(t, "jrnl", "append", h.active)
	for seen := 0; len(h.want) < 400_000; {
		appending.send(t, h.next(10))
		got := succeed(t, "cat", h.dir)
		if len(got) < seen || !bytes.HasPrefix(h.want, []byte(got)) {
			t.Fatalf("cat printed %d bytes after %d, or the wrong ones", len(got), seen)
		}
		seen = len(got)
	}
	appending.finish(t)
	check(t, os.WriteFile(h.dir+"/stop", nil, 0o644))
	rotating.finish(t)
	tail.expect(t, h.want)
	succeed(t, "verify", "--strict", h.dir)
}

func TestKilledAtRandomMoments(t *testing.T) {
	h := newHistory(t)
	random := rand.New(rand.NewPCG(1, 2))
	copyDir := filepath.Join(t.TempDir(), "copy")
	for range 6 {
		h.add(1000)
		check(t, os.RemoveAll(copyDir))
		for _, args := range [][]string{
			{"rotate", h.dir, "--compress", "gzip"}, {"repair", h.dir, "--out", copyDir, "--compress", "zstd"},
			{"install", copyDir, h.dir}, {"install", "--undo", h.dir},
		} {
			for wait := time.Duration(0); ; wait += wait/4 + time.Duration(random.IntN(10_000))*time.Microsecond {
				p := start(t, "jrnl", args...)
				timer := time.AfterFunc(wait, func() { _ = p.Process.Kill() })
				_ = p.Wait()
				timer.Stop()
				h.expectWhole()
				if code := p.ProcessState.ExitCode(); code == 0 || code == 3 { // 3: it was done when it was killed
					break
				} else if code > 0 {
					t.Fatalf("%v: %s", args, &p.stderr)
				}
			}
		}
		succeed(t, "verify", "--strict", "--require-manifest", h.dir)
	}
}

func TestFourAppendersStoreEachKeyOnce(t *testing.T) {
	h := newHistory(t)
	var appenders []*process
	for range 4 {
		appenders = append(appenders, start(t, "jrnl", "append", h.active))
	}
	source := sample.New(sample.Options{KeyEvery: 1})
	for i := range 100 {
		lines := source.Lines(20)
		h.want = append(h.want, lines...)
		for _, p := range appenders {
			p.send(t, lines)
		}
		if i%25 == 24 {
			eventually(func() bool { return len(succeed(t, "cat", filepath.Dir(h.active))) > 0 })
			succeed(t, "rotate", h.dir, "--compress", "zstd")
		} else if i == 0 {
			eventually(func() bool { info, _ := os.Stat(h.active); return info != nil && info.Size() > 0 })
		}
	}
	for _, p := range appenders {
		p.finish(t)
	}
	h.expectWhole()
}

func TestOwnership(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	const owner, stranger = 1234, 4321
	dir, err := os.MkdirTemp("", "jrnl")
	check(t, err, os.Chmod(dir, 0o777))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	self, err1 := os.Executable()
	program, err2 := os.ReadFile(self)
	live := dir + "/live"
	check(t, err1, err2, os.WriteFile(dir+"/jrnl", program, 0o755), appendTo(live+"/app.jsonl", sample.New(sample.Options{}).Lines(3)),
		os.Chmod(live, 0o777), os.Chmod(live+"/app.jsonl", 0o666), os.Chown(live+"/app.jsonl", owner, owner))
	for _, args := range []string{"rotate .", "seal .", "repair .", "prune . --keep 0 -y", "append app.jsonl --action A", "repair . --out copy", "install --forget ."} {
		cmd := exec.Command(dir+"/jrnl", strings.Fields(args)...)
		cmd.Dir, cmd.SysProcAttr = live, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: stranger, Gid: stranger}}
		out, err := cmd.CombinedOutput()
		if entries, _ := os.ReadDir(live); cmd.ProcessState.ExitCode() != 3 || !strings.Contains(string(out), "another user owns") || len(entries) != 1 {
			t.Errorf("%s: %v, leaving %v: %s", args, err, entries, out)
		}
	}
	check(t, os.Chmod(live+"/app.jsonl", 0o640))
	succeed(t, "rotate", live, "--compress", "zstd")
	check(t, filepath.Walk(live, func(path string, info fs.FileInfo, err error) error {
		if path != live && (info.Sys().(*syscall.Stat_t).Uid != owner || info.Mode().Perm()&^0o110 != 0o640) {
			t.Errorf("%s has mode %v, or another owner", path, info.Mode())
		}
		return err
	}))
}
