package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"jrnl/internal/sample"
	"jrnl/pkg/journal"
)

// A history is a journal that a test writes, and all that it should hold.
type history struct {
	t           *testing.T
	dir, active string
	source      *sample.Source
	want        []byte
}

func newHistory(t *testing.T) *history {
	t.Parallel()
	dir := t.TempDir()
	return &history{t: t, dir: dir, active: filepath.Join(dir, "app.jsonl"), source: sample.New(sample.Options{Accounts: 50})}
}

func (h *history) next(n int) []byte {
	lines := h.source.Lines(n)
	h.want = append(h.want, lines...)
	return lines
}

func (h *history) add(n int) { check(h.t, appendTo(h.active, h.next(n))) }

func (h *history) expectWhole() {
	h.t.Helper()
	if got := succeed(h.t, "cat", h.dir); got != string(h.want) {
		h.t.Fatalf("the journal has %d lines, want %d, or other ones", strings.Count(got, "\n"), strings.Count(string(h.want), "\n"))
	}
}

func TestFollowerStoppedOverRotations(t *testing.T) {
	for name, rotate := range map[string]func(h *history, n int){
		"numbered": func(h *history, n int) { check(t, os.Rename(h.active, fmt.Sprintf("%s/app-%d.jsonl", h.dir, n))) },
		"compressed": func(h *history, n int) {
			data, err := os.ReadFile(h.active)
			check(t, err, os.WriteFile(fmt.Sprintf("%s/app-%d.jsonl.gz", h.dir, n), packed(".gz", data), 0o644), os.Remove(h.active))
		},
		"logrotate": func(h *history, n int) {
			for ; n > 1; n-- {
				check(t, os.Rename(fmt.Sprint(h.active, ".", n-1), fmt.Sprint(h.active, ".", n)))
			}
			check(t, os.Rename(h.active, h.active+".1"))
		},
		"copytruncate": func(h *history, n int) {
			data, err := os.ReadFile(h.active)
			check(t, err, os.WriteFile(fmt.Sprintf("%s/app-%d.jsonl", h.dir, n), data, 0o644), os.Truncate(h.active, 0))
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHistory(t)
			h.add(3)
			tail := start(t, "jrnl", "tail", "-f", h.dir)
			for n := 1; n <= 12; {
				tail.expect(t, h.want)
				check(t, tail.Process.Signal(syscall.SIGSTOP))
				for end := n + 4; n < end; n++ {
					h.add(5)
					rotate(h, n)
					h.add(2)
				}
				check(t, tail.Process.Signal(syscall.SIGCONT))
			}
			tail.expect(t, h.want)
		})
	}
}

func TestFollowerNeverSplices(t *testing.T) {
	h := newHistory(t)
	h.add(2)
	check(t, appendTo(h.active, []byte(`{"seq":3,"modelType":"Account","entityKey":"torn`)))
	tail := start(t, "jrnl", "tail", "-f", h.dir)
	tail.expect(t, h.want)
	time.Sleep(2 * journal.PollInterval)
	check(t, os.Truncate(h.active, int64(len(h.want))))
	h.add(2)
	tail.expect(t, h.want)
}

func TestFollowerStaysWithTheWriterOfARenamedFile(t *testing.T) {
	for _, sealed := range []string{"app-1.jsonl", "moved.away"} {
		t.Run(sealed, func(t *testing.T) {
			h := newHistory(t)
			h.add(1)
			producer := startProducer(t, h.active)
			tail := start(t, "jrnl", "tail", "-f", h.active)
			tail.expect(t, h.want)
			check(t, os.Rename(h.active, filepath.Join(h.dir, sealed)))
			late := h.next(20)
			h.add(1)
			time.Sleep(2 * journal.PollInterval)
			producer.send(t, late)
			producer.finish(t)
			tail.expect(t, h.want)
		})
	}
}

func TestTornTailOfALiveFileIsNoFinding(t *testing.T) {
	h := newHistory(t)
	h.add(2)
	check(t, appendTo(h.active, []byte(`{"seq":3,`)))
	producer := startProducer(t, h.active)
	succeed(t, "verify", "--strict", h.dir)
	producer.finish(t)
	if out, _, code := jrnl(t, "verify", "--strict", h.dir); code != 1 || !strings.Contains(out, "torn-tail") {
		t.Errorf("exit %d: %s", code, out)
	}
}
