package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"jrnl/internal/rewrite"
	"jrnl/pkg/journal"
)

func TestRepairLosesOnlyTheFrameWithAFlippedBit(t *testing.T) {
	for _, compression := range []string{"zstd", "gzip"} {
		t.Run(compression, func(t *testing.T) {
			h := newHistory(t)
			h.add(3000)
			succeed(t, "rotate", h.dir, "--compress", compression)
			files, _ := filepath.Glob(h.dir + "/app.000001.*")
			good, err := os.ReadFile(files[0])
			check(t, err)
			for at := 0; at < len(good); at += len(good) / 7 {
				bad, out := bytes.Clone(good), filepath.Join(t.TempDir(), "out")
				bad[at] ^= 4
				check(t, os.WriteFile(files[0], bad, 0o644))
				var r rewrite.Repair
				check(t, json.Unmarshal([]byte(succeed(t, "repair", h.dir, "--out", out, "--json")), &r))
				if r.Written+r.Lost != 3000 || r.Lost > 400 || r.Lost > 0 && (r.SetAside == 0 || !r.IsLostExact) {
					t.Errorf("byte %d: %+v, %+v", at, r, r.Copy)
				}
				for line := range strings.Lines(succeed(t, "cat", out)) {
					if !bytes.Contains(h.want, []byte(line)) {
						t.Fatalf("byte %d: this was never written: %s", at, line)
					}
				}
			}
		})
	}
}

// whileStopped changes a journal between two polls of a follower.
func whileStopped(t *testing.T, p *process, change func()) {
	time.Sleep(2 * journal.PollInterval)
	check(t, p.Process.Signal(syscall.SIGSTOP))
	change()
	check(t, p.Process.Signal(syscall.SIGCONT))
}

func TestFollowerFindsWhatPassedThroughAnEmptyActiveFile(t *testing.T) {
	h := newHistory(t)
	copyTruncate := func(n int) {
		data, err := os.ReadFile(h.active)
		check(t, err, os.WriteFile(fmt.Sprintf("%s-2026100%d", h.active, n), data, 0o644), os.Truncate(h.active, 0))
	}
	h.add(3)
	check(t, os.Link(h.active, h.active+".bak"))
	tail := start(t, "jrnl", "tail", "-f", h.dir)
	for n := range 3 {
		tail.expect(t, h.want)
		whileStopped(t, tail, func() {
			h.add(3)
			copyTruncate(n)
		})
	}
	h.add(1)
	tail.expect(t, h.want)
}

func TestFollowerFollowsALinkThatIsPointedElsewhere(t *testing.T) {
	for name, next := range map[string]string{"to the next day": "app-2026-10-02.jsonl", "to another journal": "green/other.jsonl"} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			link := h.dir + "/current.jsonl"
			h.active = h.dir + "/app-2026-10-01.jsonl"
			h.add(3)
			check(t, os.Symlink(h.active, link))
			tail := start(t, "jrnl", "tail", "-f", link)
			tail.expect(t, h.want)
			whileStopped(t, tail, func() {
				h.add(2)
				h.active = filepath.Join(h.dir, next)
				h.add(2)
				check(t, os.Remove(link), os.Symlink(h.active, link))
			})
			tail.expect(t, h.want)
			h.add(1)
			tail.expect(t, h.want)
		})
	}
}

func TestFollowerFailsIfASegmentCameAndWent(t *testing.T) {
	h := newHistory(t)
	h.add(3)
	tail, away := start(t, "jrnl", "tail", "-f", h.dir), t.TempDir()
	tail.expect(t, h.want)
	whileStopped(t, tail, func() {
		for _, name := range []string{"/1", "/2"} {
			check(t, os.Rename(h.active, away+name))
			h.add(2)
		}
	})
	if _ = tail.Wait(); tail.ProcessState.ExitCode() != 1 {
		t.Errorf("exit %d: %s", tail.ProcessState.ExitCode(), &tail.stderr)
	}
}

func TestAPassThatIsCutShortDoesNotSucceed(t *testing.T) {
	h := newHistory(t)
	h.add(20_000)
	tail := exec.Command("jrnl", "tail", h.dir, "--cursor-file", t.TempDir()+"/cursor")
	out, err := tail.StdoutPipe()
	check(t, err, tail.Start())
	_, err = out.Read(make([]byte, 1)) // it now waits for us to read on
	check(t, err, tail.Process.Signal(syscall.SIGTERM))
	time.Sleep(100 * time.Millisecond)
	_, _ = new(bytes.Buffer).ReadFrom(out)
	if _ = tail.Wait(); tail.ProcessState.ExitCode() != 4 {
		t.Errorf("exit %d", tail.ProcessState.ExitCode())
	}
}

func TestAWriterOnADeletedFileStopsRotationAndReplay(t *testing.T) {
	h := newHistory(t)
	h.add(2)
	producer := startProducer(t, h.active)
	check(t, exec.Command("sed", "-i", "s/x/x/", h.active).Run())
	for _, args := range [][]string{{"rotate", h.dir}, {"replay", h.dir, "--model", "Account"}} {
		if _, stderr, code := jrnl(t, args...); code != 1 || !strings.Contains(stderr, "writes to a deleted file") {
			t.Errorf("%v: exit %d: %s", args, code, stderr)
		}
	}
	producer.finish(t)
	succeed(t, "rotate", h.dir)
}

func TestRequireManifestFailsARenamedSegmentThatIsStillWritten(t *testing.T) {
	h := newHistory(t)
	h.add(2)
	startProducer(t, h.active)
	check(t, os.Rename(h.active, h.active+".1"), os.WriteFile(h.active, nil, 0o644))
	succeed(t, "verify", h.dir, "--strict")
	if out, _, code := jrnl(t, "verify", h.dir, "--require-manifest"); code != 1 {
		t.Errorf("exit %d: %s", code, out)
	}
}

func TestOpenFilesAreBounded(t *testing.T) {
	h := newHistory(t)
	for i := range 200 {
		check(t, appendTo(fmt.Sprintf("%s/many/%c%c.jsonl", h.dir, 'a'+i/26, 'a'+i%26), h.source.Lines(1)))
		check(t, appendTo(fmt.Sprintf("%s/app.%06d.jsonl", h.dir, i+1), h.source.Lines(1)))
	}
	const script = `ulimit -n 64; cd "$0" && jrnl repair . --out .out && jrnl install .out . && cd many &&
		jrnl verify && jrnl rotate --compress zstd && jrnl seal && jrnl cat && jrnl prune --keep 0 --yes`
	out, err := exec.Command("sh", "-c", script, h.dir).CombinedOutput()
	if err != nil || bytes.Count(out, []byte("deleted")) != 200 {
		t.Fatalf("%v: %.500s", err, out[max(0, len(out)-500):])
	}
}

// asUser returns a function that runs jrnl as a user who is not root, in dir.
func asUser(t *testing.T, uid uint32) (dir string, run func(args string) (string, int)) {
	if os.Geteuid() != 0 {
		t.Skip("only root can act as two users")
	}
	root, err := os.MkdirTemp("", "jrnl")
	self, err1 := os.Executable()
	program, err2 := os.ReadFile(self)
	dir = root + "/log"
	check(t, err, err1, err2, os.Chmod(root, 0o755), os.WriteFile(root+"/jrnl", program, 0o755),
		os.Mkdir(dir, 0o755), os.Chown(dir, int(uid), int(uid)))
	t.Cleanup(func() { _ = os.RemoveAll(root) })
	return dir, func(args string) (string, int) {
		cmd := exec.Command(root+"/jrnl", strings.Fields(args)...)
		cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState == nil {
			t.Fatal(err)
		}
		return string(out), cmd.ProcessState.ExitCode()
	}
}

func TestWithoutSomeRights(t *testing.T) {
	const user = 1234
	dir, run := asUser(t, user)
	expect := func(args string, want int, text string) {
		t.Helper()
		if out, code := run(args); code != want || !strings.Contains(out, text) {
			t.Errorf("%s: exit %d: %s", args, code, out)
		}
	}
	expect("append app.jsonl --action A --idempotency-key k", 0, "")
	expect("rotate", 0, "sealed")

	check(t, os.Chmod(dir, 0o300))
	expect("append app.jsonl --action A --idempotency-key k --json", 0, `"duplicates":1`)
	expect("append app.jsonl --action B --json", 0, `"lastSeq":2`)
	expect("cat app.jsonl --no-sealed", 0, `"B"`)
	expect("cat app.jsonl", 3, "permission denied")

	check(t, os.Chmod(dir, 0o755), os.Chmod(dir+"/app.000001.jsonl", 0))
	expect("verify", 3, "permission denied")

	check(t, os.Chmod(dir+"/app.000001.jsonl", 0o600), os.Chown(dir+"/app.jsonl", user, 4321))
	expect("rotate", 3, "once that is in group 4321")
}

func TestProcTellsOfAWriterWhereALeaseCannot(t *testing.T) {
	if _, err := exec.LookPath("setpriv"); err != nil || os.Geteuid() != 0 {
		t.Skip("needs root and setpriv")
	}
	h := newHistory(t)
	h.add(1)
	check(t, os.Chown(h.active, 1234, 1234))
	startProducer(t, h.active)
	cmd := exec.Command("setpriv", "--bounding-set", "-lease", "--inh-caps", "-lease", "jrnl", "rotate", h.dir, "--assume-idle")
	if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 4 || !bytes.Contains(out, []byte("(pid ")) {
		t.Errorf("exit %d: %s", cmd.ProcessState.ExitCode(), out)
	}
}

func TestNewFilesGetTheAccessListAndNoOther(t *testing.T) {
	const access, inherited = "system.posix_acl_access", "system.posix_acl_default"
	acl := []byte{2, 0, 0, 0}
	for _, e := range [][3]uint32{{1, 6, 1<<32 - 1}, {2, 6, 1234}, {4, 0, 1<<32 - 1}, {16, 6, 1<<32 - 1}, {32, 0, 1<<32 - 1}} {
		acl = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(acl, e[0]|e[1]<<16), e[2])
	}
	for _, name := range []string{access, inherited} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			h.add(1)
			holder, want := h.active, acl
			if name == inherited {
				holder, want = h.dir, nil
			}
			if err := unix.Setxattr(holder, name, acl, 0); err != nil {
				t.Skip(err)
			}
			succeed(t, "rotate", h.dir, "--compress", "gzip")
			for _, file := range []string{"app.jsonl", "app.000001.jsonl.gz", "app.manifest.json"} {
				got := make([]byte, 100)
				n, _ := unix.Getxattr(filepath.Join(h.dir, file), access, got)
				if !bytes.Equal(got[:max(n, 0)], want) {
					t.Errorf("%s has the list %x", file, got[:max(n, 0)])
				}
			}
		})
	}
}
