package serve

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/semaphore"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func dial(t *testing.T, address string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(30*time.Second)))
	return conn
}

func TestSpool(t *testing.T) {
	for _, c := range []struct {
		size, budget int64
		isInFile     bool
	}{
		{0, 0, false},
		{1, 0, true},
		{4 << 20, uploadMemory, false},
		{3*pageSize + 1, 3 * pageSize, true},
		{maxInMemory + 1, uploadMemory, true},
	} {
		s := &spool{dir: t.TempDir(), budget: semaphore.NewWeighted(c.budget)}
		want := bytes.Repeat([]byte("0123456"), int(c.size))[:c.size]
		_, err1 := io.CopyBuffer(s, struct{ io.Reader }{bytes.NewReader(want)}, make([]byte, 50_000))
		got, err2 := io.ReadAll(s.reader())
		names, err3 := os.ReadDir(s.dir)
		check(t, err1, err2, err3)
		if !bytes.Equal(got, want) || (s.file != nil) != c.isInFile || len(names) > 0 {
			t.Errorf("%+v: %d bytes, file %v, names %v", c, len(got), s.file, names)
		}
		if s.reset(); !s.budget.TryAcquire(c.budget) {
			t.Errorf("%+v: the budget was not given back", c)
		}
	}
}

// numbered returns the entries from one seq up to another.
func numbered(from, to int) (lines []byte) {
	for seq := from; seq < to; seq++ {
		const format = `{"seq":%d,"actionType":"A","timestampMs":%d,"payload":"%0400d"}` + "\n"
		lines = fmt.Appendf(lines, format, seq, 1_790_000_000_000+int64(seq), seq)
	}
	return lines
}

func TestDeadlinesMeasureSilence(t *testing.T) {
	t.Parallel()
	const silence, pause, steps = 2 * time.Second, 100 * time.Millisecond, 30
	dir, stored := t.TempDir(), numbered(1, 20_000)
	check(t, os.Mkdir(dir+"/j", 0o700), os.WriteFile(dir+"/j/"+ActiveName, stored, 0o600))
	ctx, stop := context.WithCancel(t.Context())
	urls, ended := make(chan string, 1), make(chan error)
	go func() {
		ended <- Run(ctx, Options{
			Dir: dir, Listen: "127.0.0.1:0", MaxBody: 1 << 20, Silence: silence, Keeper: new(keep.Keeper),
			Listening: func(url string) error { urls <- url; return nil }, Warn: func(text string) { t.Error(text) },
		})
	}()
	address := strings.TrimPrefix(<-urls, "http://")
	send := func(conn net.Conn, text string) net.Conn {
		_, err := io.WriteString(conn, text)
		check(t, err)
		return conn
	}
	answer := func(conn net.Conn) *http.Response {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil)
		check(t, err)
		return response
	}
	// One chunk, which net/http reads in one call however long that takes.
	const post = "POST /journals/new HTTP/1.1\r\nHost: 127.0.0.1\r\nTransfer-Encoding: chunked\r\n\r\n30\r\n" +
		`{"actionType":"A"}`
	const get = "GET /journals/j HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
	slowUpload, silentUpload := send(dial(t, address), post), send(dial(t, address), post)
	slowReader := answer(send(dial(t, address), get))
	var read bytes.Buffer
	for range steps {
		time.Sleep(pause)
		send(slowUpload, " ")
		_, err := io.CopyN(&read, slowReader.Body, 64<<10)
		check(t, err)
	}
	slow, silent := answer(send(slowUpload, "\r\n0\r\n\r\n")), answer(silentUpload)
	_, err := io.Copy(&read, slowReader.Body)
	check(t, err, slowReader.Body.Close(), slow.Body.Close(), silent.Body.Close())
	if slow.StatusCode != 200 || silent.StatusCode != 408 || !bytes.Equal(read.Bytes(), stored) {
		t.Errorf("slow: %s, silent: %s, read %d of %d bytes", slow.Status, silent.Status, read.Len(), len(stored))
	}
	stop()
	check(t, <-ended)
}

func TestTheLongestSilentMakesRoom(t *testing.T) {
	t.Parallel()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	all := newClients(listener, 3, time.Minute)
	defer all.dropAll()
	connect := func() (*client, net.Conn) {
		far := dial(t, listener.Addr().String())
		near, err := all.Accept()
		check(t, err)
		return near.(*client), far
	}
	served, _ := connect()
	served.expect(nothing)
	_, oldest := connect()
	younger, _ := connect()
	connect()
	if _, err := oldest.Read(make([]byte, 1)); !errors.Is(err, io.EOF) || !all.open[served] || !all.open[younger] {
		t.Errorf("the wrong client was dropped: %v", err)
	}
	all.silence = 100 * time.Millisecond
	if _, err := served.Write(make([]byte, 32<<20)); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("a write that nobody reads gives %v", err)
	}
	check(t, all.Close())
}

// A sluggish writer keeps a scan waiting at each write.
type sluggish struct{ *httptest.ResponseRecorder }

func (s sluggish) Write(p []byte) (int, error) {
	time.Sleep(4 * patience)
	return s.ResponseRecorder.Write(p)
}

// getContended answers a slow client while others always wait for a slot.
func getContended(t *testing.T, active string) (body []byte, isWhole bool) {
	c := &collector{
		Options: Options{Dir: t.TempDir(), Keeper: new(keep.Keeper), Warn: func(string) {}},
		answers: semaphore.NewWeighted(pageSize),
		scans:   &scans{slots: newLane(1)}, longScans: &scans{slots: newLane(1)},
	}
	c.scans.waiting.Add(1)
	w := sluggish{httptest.NewRecorder()}
	defer func() {
		if cause := recover(); cause != nil && cause != any(http.ErrAbortHandler) {
			panic(cause)
		}
		body = w.Body.Bytes()
	}()
	return nil, c.get(w, httptest.NewRequest(http.MethodGet, "/journals/j", nil), active) == nil
}

func rotate(t *testing.T, active string, compression segment.Compression) {
	t.Helper()
	v, err := journal.At(t.Context(), active, journal.Options{})
	check(t, err)
	check(t, new(keep.Keeper).Rotate(t.Context(), v, keep.Rotation{Compress: compression}))
}

func TestAScanGoesOnWhereItStopped(t *testing.T) {
	t.Parallel()
	active := filepath.Join(t.TempDir(), ActiveName)
	for i, compression := range []segment.Compression{segment.None, segment.Zstd, segment.Gzip} {
		check(t, os.WriteFile(active, numbered(1+i*800, 801+i*800), 0o600))
		rotate(t, active, compression)
	}
	check(t, os.WriteFile(active, numbered(2401, 3200), 0o600))
	if got, isWhole := getContended(t, active); !isWhole || !bytes.Equal(got, numbered(1, 3200)) {
		t.Errorf("%d lines, whole: %v", bytes.Count(got, []byte("\n")), isWhole)
	}
}

func TestAnAnswerGoesOnPastALongLine(t *testing.T) {
	t.Parallel()
	long := fmt.Appendf(nil, `{"seq":9,"actionType":"A","payload":"%s"}`+"\n", strings.Repeat("x", longLine+300_000))
	for _, before := range [][]byte{nil, numbered(1, 9)} {
		for _, compression := range []segment.Compression{segment.None, segment.Zstd} {
			active, sealed := filepath.Join(t.TempDir(), ActiveName), slices.Concat(before, long, numbered(10, 20))
			check(t, os.WriteFile(active, sealed, 0o600))
			rotate(t, active, compression)
			check(t, os.WriteFile(active, numbered(20, 30), 0o600))
			if got, isWhole := getContended(t, active); !isWhole || !bytes.Equal(got, append(sealed, numbered(20, 30)...)) {
				t.Errorf("%v: %d lines, whole: %v", compression, bytes.Count(got, []byte("\n")), isWhole)
			}
		}
	}
}

func TestAScanThatStopsAtTheEndOfASegmentChecksIt(t *testing.T) {
	t.Parallel()
	active := filepath.Join(t.TempDir(), ActiveName)
	lines := numbered(1, 200) // one block, and more than one write
	check(t, os.WriteFile(active, lines, 0o600))
	rotate(t, active, segment.None)
	lines[bytes.LastIndex(lines[:len(lines)/2], []byte(`"A"`))+1] = 'B'
	check(t, os.WriteFile(filepath.Join(filepath.Dir(active), "journal.000001.jsonl"), lines, 0o600))
	if _, isWhole := getContended(t, active); isWhole {
		t.Error("a changed segment was served as sound")
	}
}

func TestOnlyIdleJournalsAreClosed(t *testing.T) {
	var all sinks
	take := func(name string) *sink {
		s, err := all.take(t.Context(), name)
		check(t, err)
		s.writer = new(journal.Writer)
		return s
	}
	busy := take("busy")
	for i := range maxWriters + 10 {
		all.give(take(fmt.Sprint(i)))
	}
	if len(all.byActive) != maxWriters || busy.writer == nil || all.byActive["0"] != nil {
		t.Errorf("%d are open, or the wrong ones", len(all.byActive))
	}
}
