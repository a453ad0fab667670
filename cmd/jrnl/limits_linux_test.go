package main

import (
	"bytes"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

func TestHostileInputIsRefusedInBoundedMemory(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	check(t,
		os.WriteFile(path("line"), []byte(`{"payload":"`), 0o644), os.Truncate(path("line"), 1e9),
		os.WriteFile(path("brackets"), []byte(`{"x":`+strings.Repeat("[", 1e7)+"\n{}\n"), 0o644),
		os.WriteFile(path("bomb"), bytes.Repeat(packed(".zst", make([]byte, 16<<20)), 4000), 0o644),
		os.WriteFile(path("window"), []byte("\x28\xb5\x2f\xfd\x00\xa8\x01\x00\x00"), 0o644))
	for name, cause := range map[string]string{"line": "limit of 67108864 bytes", "brackets": "limit of 10000", "bomb": "limit of 67108864 bytes", "window": "limit of 128 MiB"} {
		for _, command := range []string{"cat", "verify"} {
			p := start(t, "jrnl", command, path(name))
			peak := peakMemory(p)
			if out := p.stdout.String() + p.stderr.String(); p.ProcessState.ExitCode() != 1 || !strings.Contains(out, cause) || peak > 256<<20 && !raceDetector {
				t.Errorf("%s %s: exit %d in %d MiB: %s", command, name, p.ProcessState.ExitCode(), peak>>20, out)
			}
		}
	}
}

// peakMemory waits for p. It watches /proc, since what wait reports includes the
// memory of the test that started p.
func peakMemory(p *process) (peak int) {
	eventually(func() bool {
		status, _ := os.ReadFile("/proc/" + strconv.Itoa(p.Process.Pid) + "/status")
		m := regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)
		if m != nil {
			peak, _ = strconv.Atoi(string(m[1]))
		}
		return m == nil
	})
	_ = p.Wait()
	return peak << 10
}
