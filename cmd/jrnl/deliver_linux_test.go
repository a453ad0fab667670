package main

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"jrnl/pkg/journal"
)

func startCollector(t *testing.T, dir string, flags ...string) (p *process, url string) {
	t.Helper()
	p = start(t, "jrnl", append([]string{"serve", dir, "--listen", "127.0.0.1:0"}, flags...)...)
	if !eventually(func() bool { return strings.HasSuffix(p.stdout.String(), "\n") }) {
		t.Fatal(&p.stderr)
	}
	return p, strings.Fields(p.stdout.String())[2]
}

var keyRE = regexp.MustCompile(`"idempotencyKey":"[^"]*"`)

func withoutKeys(lines string) string { return keyRE.ReplaceAllString(lines, "") }

func TestDeliveryOverABadLink(t *testing.T) {
	h := newHistory(t)
	central := t.TempDir()
	collector, url := startCollector(t, central)
	var behind atomic.Value
	behind.Store(url)
	var requests atomic.Int64
	link := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		response, err := http.Post(behind.Load().(string)+r.URL.Path, "", r.Body)
		if err != nil || response.Body.Close() != nil || requests.Add(1)%17 == 0 { // stored, but never acknowledged
			panic(http.ErrAbortHandler)
		}
		w.WriteHeader(response.StatusCode)
	}))
	defer link.Close()
	args := []string{"relay", h.dir, "--to", link.URL + "/journals/laptop-1", "--batch", "700"}
	random := rand.New(rand.NewPCG(1, 2))
	for round := range 20 {
		h.add(5000)
		relay := start(t, "jrnl", append(args, "-f")...)
		if round%2 == 0 {
			succeed(t, "rotate", h.dir, "--compress", "zstd")
		}
		time.Sleep(time.Duration(random.IntN(120)) * time.Millisecond)
		if round%3 == 0 {
			collector.kill()
			collector, url = startCollector(t, central)
			behind.Store(url)
		}
		relay.kill()
	}
	if !eventually(func() bool { _, _, code := jrnl(t, args...); return code == 0 }) {
		t.Fatal("the relay never finished")
	}
	if got := succeed(t, "cat", central+"/laptop-1"); withoutKeys(got) != withoutKeys(string(h.want)) {
		t.Fatalf("%d entries arrived, or not in order", strings.Count(got, "\n"))
	}
	succeed(t, "verify", "--strict", "-r", central)
	check(t, collector.Process.Signal(syscall.SIGTERM), collector.Wait())
}

func request(t *testing.T, client *http.Client, method, url, token, body string, header ...string) (int, string) {
	t.Helper()
	r, err := http.NewRequest(method, url, strings.NewReader(body))
	check(t, err)
	r.Header.Set("Authorization", "Bearer "+token)
	if header != nil {
		r.Header.Set(header[0], header[1])
	}
	response, err := client.Do(r)
	check(t, err)
	answer, err := io.ReadAll(response.Body)
	check(t, err, response.Body.Close())
	return response.StatusCode, string(answer)
}

func TestCollectorKeepsUsersApart(t *testing.T) {
	h := newHistory(t)
	borrowed := httptest.NewTLSServer(nil) // for its certificate
	defer borrowed.Close()
	key, err := x509.MarshalPKCS8PrivateKey(borrowed.TLS.Certificates[0].PrivateKey)
	check(t, err)
	cert := file(t, "cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: borrowed.Certificate().Raw})))
	central := filepath.Join(t.TempDir(), "central")
	collector, url := startCollector(t, central, "--max-body", "2kB", "--tls-cert", cert,
		"--tls-key", file(t, "key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))),
		"--tokens", file(t, "tokens.yaml", fmt.Sprintf("%s: ana\n%s: ben\n", journal.Sum([]byte("secret-a")), journal.Sum([]byte("secret-b")))))
	const entry = `{"actionType":"A","idempotencyKey":"k"}`
	for _, c := range []struct {
		method, name, token, body string
		status                    int
		answer                    string
	}{
		{"POST", "j", "secret-a", entry, 200, `"written":1`},
		{"POST", "j", "secret-a", entry, 200, `"duplicates":1`},
		{"GET", "j", "secret-b", "", 404, ""},
		{"POST", "j", "secret-b", entry, 200, `"written":1`},
		{"GET", "j?action=A", "secret-b", "", 200, `"seq":1`},
		{"GET", "j?acton=A", "secret-b", "", 400, "no filter"},
		{"GET", "j", "", "", 401, ""},
		{"GET", "..%2Fana%2Fj", "secret-b", "", 404, ""},
		{"POST", "%2E%2E", "secret-b", entry, 404, ""},
		{"POST", ".jrnl", "secret-b", entry, 404, ""},
		{"POST", "j", "secret-a", `{"actionType":"B"}` + "\n{", 422, `"line 2"`},
		{"POST", "j", "secret-a", strings.Repeat(entry+"\n", 100), 413, ""},
		{"GET", "j?action=B", "secret-a", "", 200, ""},
	} {
		if status, answer := request(t, borrowed.Client(), c.method, url+"/journals/"+c.name, c.token, c.body); status != c.status || !strings.Contains(answer, c.answer) || strings.Contains(answer, `"B"`) {
			t.Errorf("%+v: %d %s", c, status, answer)
		}
	}

	// A key is known for good, even once its segment has been pruned.
	succeed(t, "rotate", central+"/ana/j", "--compress", "zstd")
	succeed(t, "prune", central+"/ana/j", "--keep", "0", "--yes")
	if _, answer := request(t, borrowed.Client(), "POST", url+"/journals/j", "secret-a", entry); !strings.Contains(answer, `"duplicates":1`) {
		t.Error(answer)
	}

	// An outbox stays with its user, and splits batches that are too large.
	var printed strings.Builder
	relay := func(token string, want int, flags ...string) {
		t.Helper()
		stdout, stderr, code := jrnl(t, append([]string{"relay", h.dir, "--to", url + "/journals/own", "--batch", "50", "--token-file", file(t, "token", token)}, flags...)...)
		if printed.WriteString(stdout + stderr); code != want {
			t.Errorf("exit %d, want %d: %s", code, want, stderr)
		}
	}
	h.add(20)
	relay("secret-a", 3)
	relay("secret-a", 0, "--ca-file", cert)
	h.add(1)
	relay("secret-b", 4, "--ca-file", cert)
	relay("secret-b", 2, "--ca-file", cert, "--user", "ben")
	relay("secret-a", 0, "--ca-file", cert, "--json")
	if withoutKeys(succeed(t, "cat", central+"/ana/own")) != withoutKeys(string(h.want)) {
		t.Error("other entries arrived")
	}
	for _, dir := range []string{h.dir, central} {
		check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
			data, _ := os.ReadFile(path)
			printed.Write(data)
			return err
		}))
	}
	if strings.Contains(printed.String()+collector.stderr.String(), "secret-") {
		t.Error("a token was stored or printed")
	}
}

func TestReadingACollector(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	central, laptop := t.TempDir(), file(t, "app.jsonl", strings.Repeat(`{"actionType":"A"}`+"\n", 2)+`{"actionType":"B"}`+"\n")
	collector, url := startCollector(t, central)
	if status, _ := request(t, http.DefaultClient, "POST", url+"/journals/j", "", `{"actionType":"A"}`, "Origin", "https://example.com"); status != 403 {
		t.Errorf("a web page gets %d", status)
	}
	url += "/journals/j"
	succeed(t, "relay", laptop, "--to", url)
	all := succeed(t, "cat", url, "--offline")
	if all != succeed(t, "cat", central+"/j") || strings.Count(all, "\n") != 3 { // two identical lines are two deliveries
		t.Fatal(all)
	}
	if last := succeed(t, "tail", url, "-n", "1", "--action", "A", "--fields", "seq"); last != `{"seq":2}`+"\n" {
		t.Error(last)
	}
	tail := start(t, "jrnl", "tail", "-f", url)
	tail.expect(t, []byte(all))
	succeed(t, "append", laptop, "--action", "C")
	succeed(t, "relay", laptop, "--to", url)
	tail.expect(t, []byte(succeed(t, "cat", central+"/j")))
	succeed(t, "cat", url, "--offline", "--action", "B", "--user", "ana")
	expect := func(want int, args ...string) (stdout, stderr string) {
		t.Helper()
		stdout, stderr, code := jrnl(t, append([]string{"cat", url}, args...)...)
		if code != want {
			t.Errorf("%v: exit %d: %s", args, code, stderr)
		}
		return stdout, stderr
	}
	collector.kill()
	if stdout, stderr := expect(0, "--offline", "--action", "B", "--user", "ana"); !bytes.HasSuffix([]byte(all), []byte(stdout)) || stdout == "" || !strings.Contains(stderr, " s old") {
		t.Error(stdout, stderr)
	}
	expect(4, "--action", "B", "--user", "ana")
	expect(4, "--offline", "--action", "A", "--user", "ana")
	succeed(t, "outbox", "close", laptop)
	expect(4, "--offline", "--action", "B", "--user", "ana")
	expect(4, "--offline") // which went when another user came
}

// notesHandler is a REST back end. Note 1 has been changed, and a note needs a text.
func notesHandler(log io.Writer) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		status, answer := http.StatusOK, `{"id":1,"text":"theirs"}`
		switch {
		case r.Method == http.MethodGet:
		case r.URL.Path == "/api/notes/1" && r.Header.Get("If-Unmodified-Since") != "":
			status, answer = http.StatusPreconditionFailed, `{"message":"someone changed this note"}`
		case bytes.Contains(body, []byte(`"text":""`)):
			status, answer = http.StatusUnprocessableEntity, `{"errors":{"text":["is empty, `+r.Header.Get("Authorization")+`"]}}`
		}
		_, _ = fmt.Fprintf(log, "%d %s %s [%s] %s %s\n", status, r.Method, r.URL.EscapedPath(), r.Header.Get("If-Unmodified-Since"), r.Header.Get("Idempotency-Key"), body)
		w.WriteHeader(status)
		_, _ = io.WriteString(w, answer)
	}
}

func TestSettlingWhatIsSetAside(t *testing.T) {
	t.Setenv("JRNL_TOKEN", "secret-a")
	var log output
	server := httptest.NewServer(notesHandler(&log))
	defer server.Close()
	dir := t.TempDir()
	for _, payload := range []string{`1,"text":"mine"`, `2,"text":""`, `1,"text":"again"`, `"../admin"`, `"a/b","text":"fine"`} {
		succeed(t, "append", dir+"/notes.jsonl", "--action", "EditNote", "--payload", `{"updatedAt":"2026-10-01T12:00:00Z","id":`+payload+"}")
	}
	check(t, appendTo(dir+"/notes.jsonl", []byte(`{"actionType":"EditNote","outcome":"Failed"}`+"\n"+`{"actionType":"Other"}`+"\n")))
	expect := func(code int, pattern string, args ...string) string {
		t.Helper()
		stdout, stderr, got := jrnl(t, args...)
		if got != code || !regexp.MustCompile(pattern).MatchString(stdout+stderr) || strings.Contains(stdout+stderr, "secret-a") {
			t.Fatalf("%v: exit %d: %s%s", args, got, stdout, stderr)
		}
		return stdout
	}
	relay := []string{"relay", dir, "--to", server.URL}
	expect(1, `(?s)"conflict".*"refused".*"sent"`, append(relay, "--json", "--routes", "../../testdata/routes.yaml")...)
	expect(1, "4 writes set aside", relay...)
	expect(2, "other filters", append(relay, "--model", "M")...)
	expect(4, "pending_changes", "outbox", "close", dir, "--json")
	list := expect(0, `"pending":0,"failed":4,.*"path":"/api/notes/2".*"errors":\{"text":\["is empty`, "outbox", "list", dir, "--json")
	ids := regexp.MustCompile(`"id":"([^"]*)"`).FindAllStringSubmatch(list, -1)
	settle := func(code int, pattern, verb string, item int, more ...string) {
		t.Helper()
		expect(code, pattern, append([]string{"outbox", verb, ids[item][1], "--journal", dir}, more...)...)
	}
	settle(1, "set aside again", "retry", 1)
	settle(0, "sent", "retry", 1, "--body", file(t, "body", `{"id":9, "text":"fixed"}`))
	settle(0, "sent", "keep-mine", 0)
	settle(0, `"theirs"`, "take-theirs", 2)
	settle(1, "climb", "retry", 3)
	settle(0, "discarded", "discard", 3)
	expect(0, "closed", "outbox", "close", dir)

	const since = "[Thu, 01 Oct 2026 12:00:00 GMT]"
	want := []string{
		"412 PUT /api/notes/1 " + since + " 1", "422 PUT /api/notes/2 " + since + " 2", "412 PUT /api/notes/1 " + since + " 3", "200 PUT /api/notes/a%2Fb " + since + " 4",
		"422 PUT /api/notes/2 " + since + " 2", "200 PUT /api/notes/2 " + since + " 2", "200 PUT /api/notes/1 [] 1", "200 GET /api/notes/1 []  \n",
	}
	var keys []string // numbered as they first appear
	got := regexp.MustCompile(`\w{16}-\w{16}-\d{12} .*`).ReplaceAllStringFunc(log.String(), func(rest string) string {
		if key := rest[:46]; !slices.Contains(keys, key) {
			keys = append(keys, key)
		}
		return strconv.Itoa(slices.Index(keys, rest[:46]) + 1)
	})
	if got != strings.Join(want, "\n") || !strings.Contains(log.String(), `{"id":9,"text":"fixed"}`) {
		t.Errorf("the server saw\n%s", &log)
	}
}
