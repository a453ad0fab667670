package main

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"jrnl/pkg/journal"
)

var fullLoad = flag.Bool("full-load", false, "test the collector's memory at full size, which needs 8 GB of disk")

const tinyEntry = `{"actionType":"A"}` + "\n"

// entriesOf returns about that many bytes of entries, each with a payload of the given size.
func entriesOf(size, payload int) []byte {
	line := `{"actionType":"A","payload":"` + strings.Repeat("x", payload) + `"}` + "\n"
	return bytes.Repeat([]byte(line), size/len(line))
}

// postBody may be called from any goroutine. header is names and values in turn.
func postBody(url string, body []byte, header ...string) (status int, result journal.Result, answer string) {
	r, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return 0, result, err.Error()
	}
	for i := 0; i < len(header); i += 2 {
		r.Header.Set(header[i], header[i+1])
	}
	response, err := http.DefaultClient.Do(r)
	if err != nil {
		return 0, result, err.Error()
	}
	defer func() { _ = response.Body.Close() }()
	text, _ := io.ReadAll(response.Body)
	_ = json.Unmarshal(text, &result)
	return response.StatusCode, result, string(text)
}

func TestCollectorBodies(t *testing.T) {
	t.Parallel()
	central := t.TempDir()
	_, url := startCollector(t, central, "--max-body", "10MB")
	const own = `{"actionType":"A","idempotencyKey":"own"}` + "\n"
	const failed = `{"actionType":"A","outcome":"Failed"}`
	three, large := tinyEntry+"\n"+own+tinyEntry, string(entriesOf(9e6, 968))
	zipped := func(text string) string { return string(packed(".gz", []byte(text))) }
	for _, c := range []struct {
		name, journal, body, key, encoding string
		status                             int
		answer                             string
	}{
		{"many lines", "a", three, "k", "", 200, `{"written":3,"duplicates":0,"lastSeq":3}`},
		{"again", "a", three, "k", "", 200, `{"written":0,"duplicates":3,"lastSeq":3}`},
		{"again, quoted and zipped", "a", zipped(three), `"k"`, "gzip", 200, `"written":0,"duplicates":3`},
		{"another key", "a", three, `"k\"2"`, "", 200, `"written":2,"duplicates":1`},
		{"that key bare", "a", three, `k"2`, "", 200, `"written":0,"duplicates":3`},
		{"no key", "a", three, "", "", 200, `"written":2,"duplicates":1`},
		{"one line", "a", "\n" + tinyEntry + " \n", `"k"`, "", 200, `"written":1`},
		{"a long key", "long", three, strings.Repeat("k", 5000), "", 200, `"written":3`},
		{"a failure without a time", "f", failed, "k", "", 200, `"written":1`},
		{"that failure again", "f", failed, "k", "", 200, `"duplicates":1`},
		{"a large body", "b", large, "k", "", 200, `"written":9000,`},
		{"a large body again", "b", zipped(large), "k", "gzip", 200, `"written":0,"duplicates":9000,`},
		{"a bad last line", "none", large + "{", "", "", 422, `"line 9001"`},
		{"too large once unzipped", "none", zipped(large + large), "", "gzip", 413, "limit"},
		{"cut gzip", "none", strings.TrimSuffix(zipped(three), "\x00"), "", "gzip", 400, "gzip"},
		{"no gzip", "none", three, "", "gzip", 400, "gzip"},
		{"another encoding", "none", three, "", "br", 415, "gzip"},
		{"no entry", "none", "\n", "", "", 422, "no entry"},
	} {
		status, _, answer := postBody(url+"/journals/"+c.journal, []byte(c.body),
			"Idempotency-Key", c.key, "Content-Encoding", c.encoding)
		if status != c.status || !strings.Contains(answer, c.answer) {
			t.Errorf("%s: %d %s", c.name, status, answer)
		}
	}
	want := `k#entry-1 own k#entry-3 k\"2#entry-1 k\"2#entry-3   k `
	keys := succeed(t, "cat", central+"/a", "--fields", "idempotencyKey")
	if got := strings.NewReplacer(`{"idempotencyKey":"`, "", "\"}\n", " ").Replace(keys); got != want {
		t.Errorf("the keys are %s", got)
	}
	if stored := succeed(t, "cat", central+"/long"); len(stored) > 2000 {
		t.Errorf("three entries take %d bytes", len(stored))
	}
	if left, _ := filepath.Glob(central + "/*"); len(left) != 4 {
		t.Errorf("a refused body or a temporary file has left something: %v", left)
	}
}

func TestKilledCollectorStoresAllOrNone(t *testing.T) {
	t.Parallel()
	const count = 300_000
	body := bytes.Repeat([]byte(tinyEntry), count)
	for range 5 { // the write may finish before the kill
		central := t.TempDir()
		collector, url := startCollector(t, central)
		postBody(url+"/journals/j", []byte(tinyEntry))
		go postBody(url+"/journals/j", body, "Idempotency-Key", "k")
		eventually(func() bool {
			info, _ := os.Stat(central + "/j/journal.jsonl")
			return info != nil && info.Size() > 5<<20
		})
		collector.kill()

		_, url = startCollector(t, central)
		_, served := request(t, http.DefaultClient, "GET", url+"/journals/j", "", "")
		stored := strings.Count(served, "\n") - 1
		if stored != 0 && stored != count || succeed(t, "cat", central+"/j") != served {
			t.Fatalf("%d of %d entries are served, or cat differs", stored, count)
		}
		_, result, answer := postBody(url+"/journals/j", body, "Idempotency-Key", "k")
		if result != (journal.Result{Written: count - stored, Duplicates: stored, LastSeq: count + 1}) {
			t.Fatalf("with %d stored, sending it again gives %s", stored, answer)
		}
		succeed(t, "verify", central+"/j")
		if stored == 0 {
			return
		}
	}
	t.Error("no kill came in the middle of a write")
}

// stall sends the start of a request, and then neither sends nor reads.
func stall(t *testing.T, url, start string) {
	t.Helper()
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	_, err = io.WriteString(conn, start)
	check(t, err)
}

func checkPeakMemory(t *testing.T, collector *process) {
	t.Helper()
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", collector.Process.Pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes int
	_, scanErr := fmt.Sscan(rest, &kibibytes)
	check(t, err, scanErr)
	t.Logf("peak memory: %d MiB", kibibytes>>10)
	if kibibytes > 256<<10 && !raceDetector {
		t.Error("that is over 256 MiB")
	}
}

func TestStalledClientsBlockNobody(t *testing.T) {
	t.Parallel()
	central := t.TempDir()
	collector, url := startCollector(t, central)
	postBody(url+"/journals/j", entriesOf(8e6, 400))
	for range 200 {
		stall(t, url, "POST /journals/j HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: 30000000\r\n\r\n{")
		stall(t, url, "GET /journals/j HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
	}
	// A connection that is open already could overtake the stalled ones.
	client := &http.Client{Timeout: 15 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	for _, c := range [][3]string{{"POST", "", `{"actionType":"B"}`}, {"GET", "?last=1", ""}} {
		began := time.Now()
		if status, answer := request(t, client, c[0], url+"/journals/j"+c[1], "", c[2]); status != 200 || answer == "" {
			t.Errorf("%s: %d %s", c[0], status, answer)
		}
		t.Logf("%s took %v", c[0], time.Since(began))
	}
	checkPeakMemory(t, collector)
}

func TestCollectorMemoryIsBounded(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                   string
		body                   func() []byte
		journals, fullJournals int
	}{
		{"large bodies", func() []byte { return entriesOf(32e6, 400) }, 8, 100},
		{"tiny lines", func() []byte { return bytes.Repeat([]byte(tinyEntry), 32e6/len(tinyEntry)) }, 1, 4},
		{"bodies that fit in memory", func() []byte { return entriesOf(4e6, 400) }, 0, 300},
		{"one long line", func() []byte { return entriesOf(32e6, 31e6) }, 0, 20},
	} {
		if *fullLoad {
			c.journals = c.fullJournals
		}
		if c.journals == 0 {
			continue
		}
		t.Run(c.name, func(t *testing.T) {
			collector, url := startCollector(t, t.TempDir())
			body := c.body()
			var clients sync.WaitGroup
			for i := range c.journals {
				clients.Go(func() {
					_, result, answer := postBody(fmt.Sprintf("%s/journals/j%d", url, i), body)
					if result.Written != bytes.Count(body, []byte("\n")) {
						t.Error(answer)
					}
				})
			}
			clients.Wait()
			checkPeakMemory(t, collector)
		})
	}
}
