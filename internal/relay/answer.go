package relay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/exit"
)

// A Write is one request. Its key is the same however often it is sent.
type Write struct {
	ID                 string `json:"id"`
	Key                string `json:"idempotencyKey"`
	Method             string `json:"method"`
	Path               string `json:"path"` // of a route; empty for the target itself
	UnlessChangedSince string `json:"unlessChangedSince,omitempty"`
	IfMatch            string `json:"ifMatch,omitempty"`
	Body               []byte `json:"body,omitempty"`
}

// A Refusal is why a write was set aside.
type Refusal struct {
	Reason     string          `json:"reason,omitempty"` // conflict or refused
	HTTPStatus int             `json:"httpStatus,omitempty"`
	Message    string          `json:"message,omitempty"`
	Errors     json.RawMessage `json:"errors,omitempty"` // the server's, by field
	// NeedsNewKey is set if the server would take the write for a repeat of another.
	NeedsNewKey bool `json:"needsNewKey,omitempty"`

	wasResent bool // the connection broke, and the answer is to a second try
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s: %s %s", r.Reason, r.Message, r.Errors))
}

// A delay is an error that passes: the same writes are to be sent again.
type delay struct {
	Connection
	retryAfter     time.Duration // 0 if the server did not say
	err            error
	mayHaveArrived bool
}

func (d *delay) Error() string { return d.err.Error() }

// A sink takes writes.
type sink interface {
	// send returns how many of the writes it had already, if it can tell. Its error
	// is a *Refusal of them, a *delay, or the end of the relay.
	send(ctx context.Context, writes []Write) (repeats int, err error)
	// isEmpty reports whether it has certainly never stored any.
	isEmpty(ctx context.Context) bool
	close()
}

// A server is the sink for a URL.
type server struct {
	*client
	routes  []*Route
	batched bool
	now     func() time.Time
}

func (s *server) close() { s.http.CloseIdleConnections() }

func (s *server) isEmpty(ctx context.Context) bool {
	a, err := s.ask(ctx, http.MethodGet, s.urlWith(url.Values{"last": {"1"}}), http.Header{}, nil)
	return err == nil && a.status == http.StatusNotFound && a.header.Get(AbsentHeader) != ""
}

func (s *server) send(ctx context.Context, writes []Write) (repeats int, _ error) {
	w := writes[0]
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json"}}
	if s.batched {
		header.Set("Content-Type", "application/x-ndjson")
		size := len(writes)
		for i := range writes {
			size += len(writes[i].Body)
		}
		w.Body = make([]byte, 0, size)
		for i := range writes {
			w.Body = append(append(w.Body, writes[i].Body...), '\n')
		}
	} else {
		header.Set("Idempotency-Key", headerValue(w.Key))
	}
	if w.UnlessChangedSince != "" {
		header.Set("If-Unmodified-Since", w.UnlessChangedSince)
	}
	if w.IfMatch != "" {
		header.Set("If-Match", w.IfMatch)
	}
	a, err := s.ask(ctx, w.Method, s.urlOf(w.Path), header, w.Body)
	switch {
	case errors.Is(err, errNoAnswer):
		return 0, &delay{Connection: Offline, err: err, mayHaveArrived: !errors.Is(err, errNotSent)}
	case err != nil:
		return 0, err
	case a.status/100 == 2:
		return s.receipt(a, writes)
	case slices.ContainsFunc(s.routes, func(r *Route) bool { return r.SentOn == a.status && r.makes(w) }):
		return 0, nil
	}
	return 0, s.judge(a, w.Path != "")
}

// receipt checks that an answer of 2xx comes from a server that has stored the writes.
func (s *server) receipt(a *answer, writes []Write) (repeats int, _ error) {
	if a.isPage() {
		return 0, s.pageError()
	}
	var counts struct{ Written, Duplicates *int }
	isCollector := writes[0].Path == "" && json.Unmarshal(a.body, &counts) == nil && counts.Written != nil
	if isCollector && counts.Duplicates != nil {
		repeats = *counts.Duplicates
	}
	if isCollector && (*counts.Written+repeats != len(writes) || min(*counts.Written, repeats) < 0) {
		const text = "the target is wrong: %s accounts for %d entries, and was sent %d"
		return 0, exit.IO.New(text, s.base.Host, *counts.Written+repeats, len(writes)).
			WithHint("they still wait; something between here and the collector may change requests")
	}
	s.User = cmp.Or(s.User, s.scrub(a.header.Get(UserHeader)))
	return repeats, nil
}

// isPage reports whether the body is HTML. Many frameworks call an empty or plain one that too.
func (a *answer) isPage() bool {
	isMarkup := bytes.Contains(a.body, []byte("<")) && !json.Valid(a.body)
	kinds := strings.ToLower(a.header.Get("Content-Type")) + http.DetectContentType(a.body)
	return isMarkup && strings.Contains(kinds, "html")
}

func (c *client) pageError() error {
	return exit.IO.New("the target is wrong: %s answered with a web page", c.base.Host).
		WithHint("nothing counts as sent; check the URL, and whether the network wants a sign-in")
}

// judge is the table of the other answers.
func (s *server) judge(a *answer, routed bool) error {
	r := a.refusal()
	said := fmt.Errorf("%s answered %s", s.base.Host, r.Message)
	passing := []int{
		http.StatusProxyAuthRequired, http.StatusRequestTimeout, http.StatusMisdirectedRequest,
		http.StatusTooEarly, http.StatusTooManyRequests,
	}
	wait := a.header.Get("Retry-After")
	switch status := a.status; {
	case status >= 500, slices.Contains(passing, status), status == http.StatusConflict && wait != "":
		isGateway := status == http.StatusBadGateway || status == http.StatusGatewayTimeout
		return &delay{Retrying, retryAfter(wait, s.now()), said, isGateway || a.wasResent}
	case status == http.StatusUnauthorized:
		return &delay{Connection: Unauthorized, err: said}
	case status == http.StatusConflict, status == http.StatusPreconditionFailed:
		r.Reason = "conflict"
	case status < 400:
		hint := "it points to %q"
		if routed && status == http.StatusSeeOther {
			hint += "; if that is how the server says that it has stored a write, give the route sentOn: 303"
		}
		return exit.IO.New("the target is wrong: %w, and jrnl follows no redirect", said).
			WithHint(hint, s.scrub(a.header.Get("Location")))
	case !routed && status >= http.StatusForbidden && status <= http.StatusMethodNotAllowed:
		return exit.IO.New("the target is wrong: %w", said).
			WithHint("a collector's URL ends in /journals/NAME; nothing was set aside")
	}
	return r
}

func (a *answer) refusal() *Refusal {
	var said struct {
		Message string
		Errors  json.RawMessage
	}
	_ = json.Unmarshal(a.body, &said) // a server may answer in any form
	message := fmt.Sprintf("%d %s", a.status, http.StatusText(a.status))
	if said.Message != "" {
		message += fmt.Sprintf(" (%.500s)", said.Message)
	}
	return &Refusal{Reason: "refused", HTTPStatus: a.status, Message: message, Errors: said.Errors, wasResent: a.wasResent}
}

func retryAfter(value string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(at.Sub(now), 0)
	}
	return 0
}
