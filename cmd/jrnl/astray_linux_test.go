package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// editUnder has sed replace the active file under a producer, which then writes more than its buffer holds.
func editUnder(t *testing.T, h *history, producer *process, sedFlag string) {
	check(t, exec.Command("sed", sedFlag, "s/x/x/", h.active).Run())
	writeThrough(t, h, producer)
}

func writeThrough(t *testing.T, h *history, producer *process) {
	lines := h.next(5)
	// Blank lines fill the buffer, so that all entries reach the file.
	producer.send(t, append(lines, strings.Repeat("\n", 2000)...))
	eventually(func() bool {
		open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", producer.Process.Pid))
		return slices.ContainsFunc(open, func(link string) bool {
			if path, _ := os.Readlink(link); !strings.HasPrefix(path, h.active) {
				return false
			}
			data, _ := os.ReadFile(link)
			return bytes.Contains(data, lines)
		})
	})
}

func TestAWriterThatHasGoneAstrayIsNotIgnored(t *testing.T) {
	for sedFlag, want := range map[string]string{"-i": "writes to a deleted file", "-i.bak": "writes to this file"} {
		t.Run(sedFlag, func(t *testing.T) {
			h, out := newHistory(t), t.TempDir()
			h.add(3)
			relay := []string{"relay", h.dir, "--to", out + "/sink/t.jsonl"}
			succeed(t, relay...)
			succeed(t, "redact", h.dir, "--field", "principal", "--out", out+"/early")
			producer := startProducer(t, h.active)
			editUnder(t, h, producer, sedFlag)
			succeed(t, "repair", h.dir, "--out", out+"/stale")
			writeThrough(t, h, producer)
			for _, args := range [][]string{
				relay,
				{"tail", h.dir, "--cursor-file", out + "/cursor"},
				{"redact", h.dir, "--field", "principal", "--out", out + "/redacted"},
				{"install", out + "/early", h.dir},
				{"install", out + "/stale", h.dir},
				{"append", h.active, "--action", "A"},
				{"rotate", h.dir},
				{"replay", h.dir, "--model", "Account"},
				{"verify", h.dir},
			} {
				stdout, stderr, code := jrnl(t, args...)
				if said := stdout + stderr; code != 1 || !strings.Contains(said, want) || strings.Contains(said, "elsewhere") {
					t.Errorf("%s: exit %d: %s", args[0], code, said)
				}
			}
			for _, command := range []string{"cat", "stats"} {
				if _, stderr, code := jrnl(t, command, h.dir); code != 0 || !strings.Contains(stderr, want) {
					t.Errorf("%s: exit %d: %s", command, code, stderr)
				}
			}
			succeed(t, "repair", h.dir, "--out", out+"/fixed")
			succeed(t, "install", out+"/fixed", h.dir)
			if _, stderr, code := jrnl(t, "install", "--undo", h.dir); code != 1 {
				t.Errorf("undo: exit %d: %s", code, stderr)
			}
			producer.finish(t)
			check(t, os.RemoveAll(h.active+".bak"))
			h.expectWhole()
			succeed(t, relay...)
			if got := succeed(t, "cat", filepath.Join(out, "sink")); strings.Count(got, "\n") != 13 {
				t.Errorf("the sink has %d entries", strings.Count(got, "\n"))
			}
		})
	}
}

func TestARunningFollowerFailsOnceItsFileIsDeletedUnderTheWriter(t *testing.T) {
	h := newHistory(t)
	h.add(3)
	startProducer(t, h.active)
	tail := start(t, "jrnl", "tail", "-f", h.dir)
	tail.expect(t, h.want)
	check(t, exec.Command("sed", "-i", "s/x/x/", h.active).Run())
	if !eventually(func() bool { return strings.Contains(tail.stderr.String(), "writes to a deleted file") }) {
		t.Fatal("it goes on")
	}
	if _ = tail.Wait(); tail.ProcessState.ExitCode() != 1 {
		t.Errorf("exit %d", tail.ProcessState.ExitCode())
	}
}

func TestACursorIsNotCarriedPastRescuedEntries(t *testing.T) {
	h, out := newHistory(t), t.TempDir()
	h.add(3)
	tail := []string{"tail", h.dir, "--cursor-file", out + "/cursor"}
	succeed(t, tail...)
	producer := startProducer(t, h.active)
	check(t, exec.Command("sed", "-i", "3s/acct-/ACCT-/", h.active).Run())
	writeThrough(t, h, producer)
	succeed(t, "repair", h.dir, "--out", out+"/fixed")
	succeed(t, "install", out+"/fixed", h.dir)
	producer.finish(t)
	if stdout, stderr, code := jrnl(t, tail...); code != 1 && strings.Count(stdout, "\n") != 5 {
		t.Errorf("exit %d: %s%s", code, stdout, stderr)
	}
}
