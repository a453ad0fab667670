package main

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/rogpeppe/go-internal/testscript"
	"github.com/ulikunitz/xz"

	"jrnl/internal/sample"
)

// Without this, each process that the race detector watches sleeps for a second as it exits.
const raceOptions = "atexit_sleep_ms=0"

func TestMain(m *testing.M) {
	_ = os.Setenv("GORACE", raceOptions)
	testscript.Main(m, map[string]func(){"jrnl": main, "producer": producerMain})
}

func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata",
		Setup: func(env *testscript.Env) error {
			env.Setenv("GORACE", raceOptions)
			return os.CopyFS(filepath.Join(env.WorkDir, "testdata"), os.DirFS("../../testdata"))
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "write": write, "pack": pack, "entries": entries},
	})
}

// exits N COMMAND... runs a command, and checks its exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

func appendTo(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	_, err = f.Write(data)
	return errors.Join(err, f.Close())
}

// write FILE TEXT appends text, in which Go's escapes count.
func write(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + strings.ReplaceAll(args[1], `"`, `\"`) + `"`)
	ts.Check(err)
	ts.Check(appendTo(ts.MkAbs(args[0]), []byte(text)))
}

// entries FILE FROM TO appends entries of a sample journal, counted from 1.
func entries(ts *testscript.TestScript, _ bool, args []string) {
	from, err1 := strconv.Atoi(args[1])
	to, err2 := strconv.Atoi(args[2])
	source := sample.New(sample.Options{Accounts: 5})
	source.Lines(from - 1)
	ts.Check(errors.Join(err1, err2, appendTo(ts.MkAbs(args[0]), source.Lines(to-from+1))))
}

// pack FILE PACKED compresses a file as its new name says, and removes it.
func pack(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[1]), packed(args[1], []byte(ts.ReadFile(args[0]))), 0o644))
	ts.Check(os.Remove(ts.MkAbs(args[0])))
}

func packed(name string, data []byte) []byte {
	if strings.HasSuffix(name, ".zst") {
		return zstd.EncodeTo(nil, data)
	}
	var buf bytes.Buffer
	var w io.WriteCloser = gzip.NewWriter(&buf)
	if strings.HasSuffix(name, ".xz") {
		w, _ = xz.NewWriter(&buf)
	}
	_, _ = w.Write(data)
	_ = w.Close()
	return buf.Bytes()
}

// jrnl runs the command to its end.
func jrnl(t *testing.T, args ...string) (stdout, stderr string, code int) {
	t.Helper()
	var out, errOut strings.Builder
	cmd := exec.Command("jrnl", args...)
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

// succeed runs the command, which must exit 0, and returns its output.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	stdout, stderr, code := jrnl(t, args...)
	if code != 0 {
		t.Fatalf("jrnl %s: exit %d\n%.2000s%s", strings.Join(args, " "), code, stdout, stderr)
	}
	return stdout
}

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}
