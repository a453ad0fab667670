package relay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/filter"
	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// A stage is a journal, a server that answers from a script, and a clock that
// only pretends to sleep. All that happens goes into one log.
type stage struct {
	t       *testing.T
	active  string
	opts    Options
	answers []string // a status, and perhaps a Retry-After; "none" drops the connection

	mu   sync.Mutex
	log  []string
	keys map[string]map[string]bool // by entry
}

var epoch = time.Date(2026, 10, 1, 12, 0, 0, 0, time.UTC)

func newStage(t *testing.T, entries int, answers ...string) *stage {
	s := &stage{t: t, active: filepath.Join(t.TempDir(), "app.jsonl"), answers: answers, keys: map[string]map[string]bool{}}
	var lines []byte
	for i := range entries {
		lines = fmt.Appendf(lines, `{"actionType":"A","payload":"{\"n\":%d}"}`+"\n", i+1)
	}
	server := httptest.NewUnstartedServer(s)
	server.Config.SetKeepAlivesEnabled(false) // or the client itself would retry a dropped connection
	server.Start()
	t.Cleanup(server.Close)
	s.opts = Options{Terms: Terms{Target: server.URL + "/j"}, Keeper: new(keep.Keeper), Follow: true, Client: ClientOptions{Health: "/up"}}
	check(t, os.WriteFile(s.active, lines, 0o644))
	return s
}

func (s *stage) note(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log = append(s.log, text)
}

func (s *stage) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	what := strings.Map(func(r rune) rune {
		if r < '0' || r > '9' {
			return -1
		}
		return r
	}, strings.Join(payloadRE.FindAllString(string(body), -1), ""))
	if r.Method == http.MethodGet {
		what = r.URL.Path
	}
	s.note(what)
	s.mu.Lock()
	answer := "200"
	if len(s.answers) > 0 {
		answer, s.answers = s.answers[0], s.answers[1:]
	}
	if s.keys[what] == nil {
		s.keys[what] = map[string]bool{}
	}
	s.keys[what][r.Header.Get("Idempotency-Key")] = true
	s.mu.Unlock()
	if answer == "none" {
		panic(http.ErrAbortHandler)
	}
	status, retryAfter, _ := strings.Cut(answer, " ")
	code, _ := strconv.Atoi(status)
	w.Header().Set("Retry-After", retryAfter)
	w.Header().Set("Location", "/elsewhere")
	w.WriteHeader(code)
}

var payloadRE = regexp.MustCompile(`n\\?":\d+`)

func (s *stage) run() string {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	now := epoch
	s.opts.Now = func() time.Time { return now }
	s.opts.Sleep = func(_ context.Context, d time.Duration) error {
		if d < time.Second { // it has nothing left to do
			cancel()
			return ctx.Err()
		}
		now = now.Add(d)
		if s.note(d.String()); s.opts.Client.TokenFile != "" && strings.HasSuffix(strings.Join(s.log, " "), "1s 1s") {
			check(s.t, os.WriteFile(s.opts.Client.TokenFile, []byte("new\n"), 0o600))
		}
		return nil
	}
	s.opts.Event = func(e Event) error { s.note(cmp.Or(e.Reason, e.Event)); return nil }
	j, err := journal.At(context.Background(), s.active, journal.Options{})
	check(s.t, err)
	if _, err := Run(ctx, j, s.opts); err != nil {
		s.note(strings.Split(err.Error(), ":")[0])
	}
	for what, keys := range s.keys {
		if len(keys) != 1 {
			s.t.Errorf("%s went under the keys %v", what, keys)
		}
	}
	return strings.Join(s.log, " ")
}

func TestTableOfAnswers(t *testing.T) {
	repeat := func(answer string, n int) []string { return slices.Repeat([]string{answer}, n) }
	for _, c := range []struct {
		answers []string
		want    string
	}{
		{[]string{"201", "204"}, "1 sent 2 sent"},
		{append(repeat("none", 7), "500"), "1 offline 1s /up 2s /up 4s /up 8s /up 16s /up 30s /up 30s /up 1 online sent 2 sent"},
		{repeat("503", 11), "1 retrying 1s 1 2s 1 4s 1 8s 1 16s 1 32s 1 1m4s 1 2m8s 1 4m16s 1 5m0s 1 5m0s 1 online sent 2 sent"},
		{[]string{"429 90", "408 " + epoch.Add(time.Hour+90*time.Second).Format(http.TimeFormat)}, "1 retrying 1m30s 1 1h0m0s 1 online sent 2 sent"},
		{[]string{"409", "412"}, "1 conflict 2 conflict"},
		{[]string{"422", "413"}, "1 refused 2 refused"},
		{[]string{"407", "421", "425", "409 7"}, "1 retrying 1s 1 2s 1 4s 1 7s 1 online sent 2 sent"},
		{[]string{"503", "409"}, "1 retrying 1s 1 online conflict 2 sent"},
		{[]string{"504", "409", "200", "409"}, "1 retrying 1s 1 2s 1 online sent 2 conflict"},
		{
			slices.Concat([]string{"none", "200"}, repeat("409", 10)),
			"1 offline 1s /up 1 retrying 1s 1 2s 1 4s 1 8s 1 16s 1 32s 1 1m4s 1 2m8s 1 4m16s 1 online conflict 2 sent",
		},
		{[]string{"303"}, "1 the target is wrong"},
		{[]string{"307"}, "1 the target is wrong"},
		{[]string{"403"}, "1 the target is wrong"},
		{[]string{"404"}, "1 the target is wrong"},
		{[]string{"405"}, "1 the target is wrong"},
	} {
		if got := newStage(t, 2, c.answers...).run(); got != c.want {
			t.Errorf("%v:\ngot  %s\nwant %s", c.answers, got, c.want)
		}
	}
}

func TestVariantsOfTheTable(t *testing.T) {
	expect := func(s *stage, want string) {
		t.Helper()
		if got := s.run(); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
	s := newStage(t, 1, "401")
	s.opts.Client.TokenFile = filepath.Join(t.TempDir(), "token")
	check(t, os.WriteFile(s.opts.Client.TokenFile, []byte("old"), 0o600))
	expect(s, "1 unauthorized 1s 1s 1 online sent")

	s = newStage(t, 5, "413", "200", "422", "422")
	s.opts.Batch = 4
	expect(s, "1234 12 sent sent 34 3 refused 4 sent 5 sent")

	s = newStage(t, 2, "404")
	s.opts.Routes = []*Route{{Spec: Spec{Action: "A", Method: "PUT", Path: "/x"}}}
	check(t, s.opts.Routes[0].compile())
	expect(s, "1 refused 2 sent")

	// A write that is discarded stays so, though its batch is sent again.
	s = newStage(t, 2, "422", "422", "503")
	s.opts.Batch, s.opts.Follow = 2, false
	expect(s, "12 1 refused 2 retrying")
	j, err := journal.At(context.Background(), s.active, journal.Options{})
	all, listErr := Outboxes(j, durable.Disk{})
	check(t, err, listErr, all[0].Discard(all[0].ID[:4]+"-1"))
	expect(s, "12 1 refused 2 retrying 2 online sent")

	// That an answer was lost is remembered from one run to the next.
	s = newStage(t, 1, "none", "409")
	s.opts.Follow = false
	expect(s, "1 offline")
	expect(s, "1 offline 1 retrying")

	// One pass stops at the first delay, and the next takes up there.
	s = newStage(t, 2, "200", "503")
	s.opts.Follow = false
	expect(s, "1 sent 2 retrying")
	expect(s, "1 sent 2 retrying 2 online sent")
}

func FuzzRouteStaysInPlace(f *testing.F) {
	for _, value := range []string{"7", "..", "../admin", `..\x`, "a/b", "@evil.example", "//evil.example", "a?b#c", "%2e%2e", "é \r\n", "..;"} {
		f.Add(value)
	}
	c, err := newClient("http://127.0.0.1/base", ClientOptions{})
	route := &Route{Spec: Spec{Method: "PUT", Path: "/notes/{payload.id}/text?v={payload.id}"}}
	if err = errors.Join(err, route.compile()); err != nil {
		f.Fatal(err)
	}
	f.Fuzz(func(t *testing.T, value string) {
		payload := `{"id":` + string(logentry.AppendString(nil, []byte(value))) + "}"
		w, err := route.request(new(filter.Picker), &logentry.Entry{Payload: logentry.Quote(payload)})
		if err != nil {
			return
		}
		u, err := url.Parse(c.urlOf(w.Path))
		if err != nil || u.Host != "127.0.0.1" || u.Path != "/base/notes/"+value+"/text" || u.Query().Get("v") != value ||
			strings.Count(u.EscapedPath(), "/") != 4 || !strings.HasPrefix(path.Clean(u.Path), "/base/notes/") {
			t.Fatalf("%q leads to %v, %v", value, u, err)
		}
	})
}

func TestCopiesAreCapped(t *testing.T) {
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
	c := copiesOf(&url.URL{Scheme: "http", Host: "localhost"}, "ana")
	answer := bytes.Repeat([]byte("x"), maxCopy)
	for i := range 51 {
		old := epoch.Add(time.Duration(i) * time.Second)
		check(t, c.keep(strconv.Itoa(i), answer), os.Chtimes(c.path(strconv.Itoa(i)), old, old))
	}
	check(t, c.keep("50", append(answer, 'x')))
	for query, want := range map[string]bool{"0": false, "1": false, "2": true, "49": true, "50": false} {
		if _, _, found := c.find(query); found != want {
			t.Errorf("copy %s is there: %v", query, found)
		}
	}
	if info, err := os.Stat(c.path("2")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("a copy is not private: %v", err)
	}
}

func TestTokenNeedsTLSOffLoopback(t *testing.T) {
	for target, allowed := range map[string]bool{"http://example.invalid/": false, "https://example.invalid/": true, "http://[::1]/": true} {
		if _, err := newClient(target, ClientOptions{Token: "t"}); (err == nil) != allowed { // which connects to nothing
			t.Errorf("%s: %v", target, err)
		}
	}
}
