package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// A followed journal has a tail and a relay, which must each get every entry once.
type followed struct {
	*history
	out string
}

func newFollowed(t *testing.T) followed { return followed{newHistory(t), t.TempDir()} }

func (f followed) write(seq int, a, b string) string {
	const format = `{"seq":%d,"actionType":"A","payload":"{\"a\":\"%s\",\"b\":\"%s\"}","timestampMs":179000000000%[1]d}` + "\n"
	line := fmt.Sprintf(format, seq, a, b)
	check(f.t, appendTo(f.active, []byte(line)))
	return line
}

func (f followed) expect(want string, total int, flags ...string) {
	f.t.Helper()
	if got := succeed(f.t, append([]string{"tail", f.dir, "--cursor-file", f.out + "/cursor"}, flags...)...); got != want {
		f.t.Errorf("tail printed %q, want %q", got, want)
	}
	succeed(f.t, append([]string{"relay", f.dir, "--to", f.out + "/sink/t.jsonl"}, flags...)...)
	if got := strings.Count(succeed(f.t, "cat", f.out+"/sink"), "\n"); got != total {
		f.t.Errorf("the sink has %d entries, want %d", got, total)
	}
}

func (f followed) rewrite(args ...string) {
	f.t.Helper()
	out := f.t.TempDir() + "/out"
	succeed(f.t, append(args, f.dir, "--out", out)...)
	succeed(f.t, "install", out, f.dir)
}

func TestACursorSurvivesTwoRedactions(t *testing.T) {
	const length = 93 // of a short line, so that an old offset is the end of another line
	for _, c := range []struct{ isSealed, readsBetween bool }{{true, true}, {true, false}, {false, true}, {false, false}} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			f := newFollowed(t)
			f.expect(f.write(1, "x", "y")+f.write(2, strings.Repeat("a", length), strings.Repeat("b", length)), 2)
			if c.isSealed {
				succeed(t, "rotate", f.dir)
			}
			f.rewrite("redact", "--where", "seq=2", "--field", "payload.a")
			if c.readsBetween {
				f.expect("", 2)
			}
			f.rewrite("redact", "--where", "seq=2", "--field", "payload.b")
			f.expect(f.write(3, "x", "y")+f.write(4, "x", "y"), 4)
		})
	}
}

func TestACursorAfterAnUndoGoesOnOrIsGone(t *testing.T) {
	for _, seq := range []string{"1", "2", "3"} {
		t.Run(seq, func(t *testing.T) {
			f := newFollowed(t)
			tail := []string{"tail", f.dir, "--cursor-file", f.out + "/cursor"}
			for seq := 1; seq <= 3; seq++ {
				f.write(seq, "a long secret, which is longer than its blank", "y")
			}
			succeed(t, tail...)
			f.rewrite("redact", "--where", "seq="+seq, "--field", "payload.a")
			succeed(t, tail...)
			succeed(t, "install", "--undo", f.dir)
			want := f.write(4, "x", "y")
			stdout, stderr, code := jrnl(t, tail...)
			isGone := code == 1 && stdout == "" && strings.Contains(stderr, "place of the cursor is gone")
			if !isGone && (code != 0 || stdout != want) {
				t.Errorf("exit %d: %s%s", code, stdout, stderr)
			}
		})
	}
}

func TestACursorKeepsItsPlaceInAMendedSegment(t *testing.T) {
	for name, isFirst := range map[string]bool{"damage first": true, "damage between": false} {
		t.Run(name, func(t *testing.T) {
			f := newFollowed(t)
			garbage := func() { check(t, appendTo(f.active, []byte("oops\n\nagain\n"))) }
			if isFirst {
				garbage()
			}
			read := f.write(1, "x", "y")
			garbage()
			f.expect(read+f.write(2, "x", "y"), 2, "--skip-damaged")
			garbage()
			unread := f.write(3, "x", "y")
			check(t, os.Rename(f.active, f.dir+"/app.000001.jsonl"))
			unread += f.write(4, "x", "y")
			f.rewrite("repair")
			f.expect(unread, 4)
		})
	}
}
