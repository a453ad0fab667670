package main

import (
	"bufio"
	"bytes"
	"io"
	"log"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"
)

// producerMain stands in for the application: it opens its file once, takes no
// lock, and writes its standard input there in buffers that end mid-line.
func producerMain() {
	f, err := os.OpenFile(os.Args[1], os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		log.Fatal(err)
	}
	_, _ = os.Stdout.WriteString("open\n")
	w := bufio.NewWriterSize(struct{ io.Writer }{f}, 1000)
	if _, err := io.Copy(w, struct{ io.Reader }{os.Stdin}); err != nil || w.Flush() != nil {
		log.Fatal("write failed")
	}
}

// An output collects what a running process prints.
type output struct {
	mu   sync.Mutex
	data []byte
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.data = append(o.data, p...)
	return len(p), nil
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return string(o.data)
}

// A process runs beside the test, and is killed when the test ends.
type process struct {
	*exec.Cmd
	stdin          io.WriteCloser
	stdout, stderr output
}

func start(t *testing.T, name string, args ...string) *process {
	t.Helper()
	p := &process{Cmd: exec.Command(name, args...)}
	p.Stdout, p.Stderr = &p.stdout, &p.stderr
	var err error
	p.stdin, err = p.StdinPipe()
	check(t, err, p.Start())
	t.Cleanup(p.kill)
	return p
}

func (p *process) kill() {
	_ = p.Process.Kill()
	_ = p.Wait()
}

func (p *process) send(t *testing.T, data []byte) {
	t.Helper()
	_, err := p.stdin.Write(data)
	check(t, err)
}

// finish ends the input, and waits for a clean exit.
func (p *process) finish(t *testing.T) {
	t.Helper()
	check(t, p.stdin.Close())
	if err := p.Wait(); err != nil {
		t.Fatalf("%v: %s", err, &p.stderr)
	}
}

// expect waits until the process has printed as much as want, and compares.
func (p *process) expect(t *testing.T, want []byte) {
	t.Helper()
	eventually(func() bool { return len(p.stdout.String()) >= len(want) })
	if got := []byte(p.stdout.String()); !bytes.Equal(got, want) {
		t.Fatalf("printed %d lines, want %d, or other ones; stderr: %s", bytes.Count(got, []byte("\n")), bytes.Count(want, []byte("\n")), &p.stderr)
	}
}

func startProducer(t *testing.T, path string) *process {
	t.Helper()
	p := start(t, "producer", path)
	p.expect(t, []byte("open\n"))
	return p
}

func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}
