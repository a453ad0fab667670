package main

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"jrnl/internal/verify"
)

var (
	consoleRE = regexp.MustCompile("(?s)```console\n(.*?)```")
	promptRE  = regexp.MustCompile(`(?m)^\$ `)
	exitRE    = regexp.MustCompile(`# exit (\d)$|$`)
	toolRE    = regexp.MustCompile(`\b(jq|duckdb|parallel|zstd) [-']`)
)

func TestDocs(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	check(t, err)
	for _, page := range append(pages, "../../README.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text, err1 := os.ReadFile(page)
			free, err2 := net.Listen("tcp", "127.0.0.1:0")
			check(t, err1, err2, free.Close())
			backEnd := httptest.NewServer(notesHandler(io.Discard))
			defer backEnd.Close()
			r := &docReader{t: t, dir: t.TempDir(), env: append(os.Environ(), "XDG_CACHE_HOME="+t.TempDir(), "COLUMNS=")}
			check(t, os.CopyFS(r.dir+"/testdata", os.DirFS("../../testdata")))
			here := strings.NewReplacer("go run ./cmd/jrnl", "jrnl", "127.0.0.1:7070", free.Addr().String(), "http://127.0.0.1:8000", backEnd.URL)
			for _, block := range consoleRE.FindAllStringSubmatch(here.Replace(string(text)), -1) {
				for _, step := range promptRE.Split(block[1], -1)[1:] {
					command, shown, _ := strings.Cut(step, "\n")
					r.run(command, shown)
				}
			}
		})
	}
}

// A docReader types a page's commands into one shell session.
type docReader struct {
	t   *testing.T
	dir string
	env []string
}

func (r *docReader) run(command, shown string) {
	t := r.t
	for _, tool := range toolRE.FindAllStringSubmatch(command, -1) {
		if _, err := exec.LookPath(tool[1]); err != nil {
			t.Skipf("the rest of the page needs %s", tool[1])
		}
	}
	if setting, ok := strings.CutPrefix(command, "export "); ok {
		r.env = append(r.env, setting)
		return
	}
	if server, ok := strings.CutSuffix(command, " &"); ok {
		p := start(t, "sh", "-c", "cd \"$0\" && exec "+server, r.dir)
		eventually(func() bool { return p.stdout.String()+p.stderr.String() != "" })
		return
	}
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir, cmd.Env = r.dir, r.env
	out, _ := cmd.CombinedOutput()
	if fmt.Sprint(cmd.ProcessState.ExitCode()) != cmp.Or(exitRE.FindStringSubmatch(command)[1], "0") {
		t.Fatalf("%s\nexits %d:\n%s", command, cmd.ProcessState.ExitCode(), out)
	}
	for line := range strings.Lines(shown) {
		if !regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(line)), "…", ".*")).Match(out) {
			t.Errorf("%s\ndoes not print %s%s", command, line, out)
		}
	}
}

func TestEveryFindingIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../docs/findings.md")
	check(t, err)
	for _, code := range verify.Codes() {
		if !strings.Contains(string(page), "| `"+string(code)+"` |") {
			t.Errorf("%s is missing", code)
		}
	}
}
