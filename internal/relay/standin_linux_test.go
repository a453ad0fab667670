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
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"jrnl/internal/durable"
	"jrnl/pkg/journal"
)

// A backEnd keeps notes. As the IETF draft has it, it remembers every answer by its key, answers 409
// while a key is at work, and 422 if a key comes with another body. Otherwise it remembers only
// the writes that happened, as the middleware of an offline outbox does.
type backEnd struct {
	followsDraft bool
	trouble      string // what meets the first request: the name of a row
	redirects    bool

	applied []string
	answers map[string]int
	bodies  map[string]string
	busy    int // further requests for which the first is still at work
	headers []http.Header
}

func (b *backEnd) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodGet {
		return
	}
	data, _ := io.ReadAll(r.Body)
	key, body, trouble := r.Header.Get("Idempotency-Key"), string(data), b.trouble
	b.trouble, b.headers = "", append(b.headers, r.Header)
	word, wait, _ := strings.Cut(trouble, " ")
	status, _ := strconv.Atoi(word)
	switch {
	case trouble == "page":
		_, _ = io.WriteString(w, "<!DOCTYPE html><title>Sign in</title>")
		return
	case status == http.StatusUnprocessableEntity || status == http.StatusPreconditionFailed || trouble == "409":
		if b.followsDraft {
			b.answers[key], b.bodies[key] = status, body
		}
	case status != 0: // something in front of it answers
		w.Header().Set("Retry-After", wait)
	case b.followsDraft && b.busy > 0 && b.answers[key] != 0:
		b.busy, status = b.busy-1, http.StatusConflict
	case b.followsDraft && b.answers[key] != 0 && b.bodies[key] != body:
		status = http.StatusUnprocessableEntity
	case b.answers[key] != 0:
		status = b.answers[key]
	default:
		if status = http.StatusCreated; b.redirects {
			status = http.StatusSeeOther
		}
		b.applied, b.answers[key], b.bodies[key] = append(b.applied, body[5:6]), status, body
	}
	if trouble == "lost" {
		b.busy = 3
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "text/html")
	w.WriteHeader(status)
}

func newBackEnd(t *testing.T, b *backEnd, spec Spec) *stage {
	b.answers, b.bodies = map[string]int{}, map[string]string{}
	s, server := newStage(t, 2), httptest.NewServer(b)
	t.Cleanup(server.Close)
	spec.Action, spec.Method, spec.Path = "A", http.MethodPut, "/notes/{payload.n}"
	s.opts.Target, s.opts.Routes = server.URL, []*Route{{Spec: spec}}
	check(t, s.opts.Routes[0].compile())
	return s
}

func (s *stage) setAside() (*Outbox, []string) {
	j, err := journal.At(context.Background(), s.active, journal.Options{})
	all, listErr := Outboxes(j, durable.Disk{})
	check(s.t, err, listErr)
	ids, err := all[0].SetAside()
	check(s.t, err)
	return all[0], ids
}

func TestEachAnswerFromBothKindsOfServer(t *testing.T) {
	for _, c := range []struct{ trouble, first, last string }{
		{"", "12", "12"}, {"lost", "12", "12"},
		{"500", "12", "12"}, {"408", "12", "12"}, {"429 3", "12", "12"},
		{"407", "12", "12"}, {"421", "12", "12"}, {"425", "12", "12"}, {"409 2", "12", "12"},
		{"401", "", "12"}, {"page", "", "12"}, {"302", "", "12"}, {"303", "", "12"},
		{"409", "2", "21"}, {"412", "2", "21"}, {"422", "2", "21"}, {"404", "2", "21"},
	} {
		for _, followsDraft := range []bool{true, false} {
			b := &backEnd{followsDraft: followsDraft, trouble: c.trouble}
			s := newBackEnd(t, b, Spec{})
			log := s.run()
			first := strings.Join(b.applied, "")
			s.run()
			if o, ids := s.setAside(); len(ids) > 0 {
				err := o.Retry(context.Background(), ids[0], Retry{})
				if isRemembered := followsDraft && c.trouble != "404"; isRemembered != (err != nil) {
					t.Errorf("%q: a retry gave %v", c.trouble, err)
				} else if isRemembered {
					check(t, o.Retry(context.Background(), ids[0], Retry{NewKey: true}))
				}
			}
			if last := strings.Join(b.applied, ""); first != c.first || last != c.last {
				t.Errorf("%q, draft %v: applied %q, and in the end %q: %s", c.trouble, followsDraft, first, last, log)
			}
		}
	}
}

func TestSeeOtherIsAReceiptOnlyWhereTheRouteSaysSo(t *testing.T) {
	b := &backEnd{followsDraft: true, redirects: true}
	s := newBackEnd(t, b, Spec{})
	s.run()
	s.opts.Routes[0].SentOn = http.StatusSeeOther
	if log := s.run(); log != "the target is wrong sent sent" || strings.Join(b.applied, "") != "12" {
		t.Error(log, b.applied)
	}
}

func TestARoutedWriteUnderAUsedKeyIsSetAside(t *testing.T) {
	b := new(backEnd)
	s := newBackEnd(t, b, Spec{})
	write := func(entities ...string) {
		var lines []byte
		for i, entity := range entities {
			lines = fmt.Appendf(lines, `{"actionType":"A","entityKey":%q,"idempotencyKey":"k","payload":"{\"n\":%d}"}`+"\n", entity, i+1)
		}
		check(t, os.WriteFile(s.active, lines, 0o644))
	}
	write("a")
	s.run()
	write("a", "a", "b")
	log := s.run()
	o, ids := s.setAside()
	if log != "sent sent refused" || o.Retry(context.Background(), ids[0], Retry{}) == nil {
		t.Fatal(log)
	}
	check(t, o.Retry(context.Background(), ids[0], Retry{NewKey: true}))
	if got := strings.Join(b.applied, ""); got != "13" {
		t.Error(got)
	}
}

func TestPreconditions(t *testing.T) {
	const noon = "Thu, 01 Oct 2026 12:00:00 GMT"
	for value, want := range map[string]string{
		"1790856000": noon, "1790856000000": noon, "2026-10-01T14:00:00+02:00": noon, noon: noon,
		"7": "", "0": "", "20261001": "", "1790856000000000": "", "3h": "", "9999-01-01T00:00:00Z": "", "soon": "",
	} {
		if got := httpDate(value); got != want {
			t.Errorf("%s is %q", value, got)
		}
	}
	b := &backEnd{trouble: "412"}
	s := newBackEnd(t, b, Spec{IfMatch: "payload.n"})
	s.run()
	o, ids := s.setAside()
	check(t, o.Retry(context.Background(), ids[0], Retry{KeepMine: true}))
	if got := fmt.Sprint(b.headers[0]["If-Match"], b.headers[1]["If-Match"], b.headers[2]["If-Match"]); got != `["1"] ["2"] []` {
		t.Error(got)
	}
}

func TestWhatCountsAsAReceipt(t *testing.T) {
	c, err := newClient("http://127.0.0.1/j", ClientOptions{})
	check(t, err)
	for body, want := range map[string]bool{
		"": true, "ok": true, `{"text":"<b>"}`: true, `{"written":1,"duplicates":1}`: true,
		`{"written":1,"duplicates":0}`: false, `{"written":3,"duplicates":-1}`: false, "\n<!-- x --><form>": false,
	} {
		a := &answer{status: http.StatusOK, header: http.Header{"Content-Type": {"text/html"}}, body: []byte(body)}
		if _, err := (&server{client: c}).receipt(a, make([]Write, 2)); (err == nil) != want {
			t.Errorf("%q: %v", body, err)
		}
	}
}

func TestTheTimeoutMeasuresSilence(t *testing.T) {
	const timeout = 300 * time.Millisecond
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		for n := int64(1); n > 0; time.Sleep(timeout / 10) {
			n, _ = io.CopyN(io.Discard, r.Body, 100<<10)
		}
		if r.URL.Path == "/silent" {
			<-r.Context().Done()
		}
	}))
	defer server.Close()
	c, err := newClient(server.URL, ClientOptions{Timeout: timeout})
	check(t, err)
	_, slowErr := c.ask(context.Background(), http.MethodPost, server.URL, http.Header{}, bytes.Repeat([]byte("x"), 2<<20))
	_, silentErr := c.ask(context.Background(), http.MethodPost, server.URL+"/silent", http.Header{}, []byte("x"))
	if slowErr != nil || !errors.Is(silentErr, errNoAnswer) || !strings.Contains(silentErr.Error(), "silent for 300ms") {
		t.Error(cmp.Or(slowErr, silentErr))
	}
}
