package relay

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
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
	Body               []byte `json:"body,omitempty"`
}

// A Refusal is why a write was set aside.
type Refusal struct {
	Reason     string          `json:"reason,omitempty"` // conflict or refused
	HTTPStatus int             `json:"httpStatus,omitempty"`
	Message    string          `json:"message,omitempty"`
	Errors     json.RawMessage `json:"errors,omitempty"` // the server's, by field
}

func (r *Refusal) Error() string {
	return strings.TrimSpace(fmt.Sprintf("%s: %s %s", r.Reason, r.Message, r.Errors))
}

// A delay is an error that passes: the same writes are to be sent again.
type delay struct {
	Connection
	retryAfter time.Duration // 0 if the server did not say
	err        error
}

func (d *delay) Error() string { return d.err.Error() }

// A sink takes writes. Its error is a *Refusal of them, a *delay, or the end of the relay.
type sink interface {
	send(ctx context.Context, writes []Write) error
}

// A server is the sink for a URL.
type server struct {
	*client
	batched bool
	now     func() time.Time
}

func (s *server) send(ctx context.Context, writes []Write) error {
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
	}
	if len(writes) == 1 {
		header.Set("Idempotency-Key", headerValue(w.Key))
	}
	if w.UnlessChangedSince != "" {
		header.Set("If-Unmodified-Since", w.UnlessChangedSince)
	}
	a, err := s.ask(ctx, w.Method, s.urlOf(w.Path), header, w.Body)
	if errors.Is(err, errNoAnswer) {
		return &delay{Connection: Offline, err: err}
	} else if err != nil {
		return err
	}
	return s.judge(a, w.Path != "")
}

// judge is the table of answers.
func (s *server) judge(a *answer, routed bool) error {
	if a.status/100 == 2 {
		s.User = cmp.Or(s.User, s.scrub(a.header.Get(UserHeader)))
		return nil
	}
	r := a.refusal()
	said := fmt.Errorf("%s answered %s", s.base.Host, r.Message)
	switch status := a.status; {
	case status >= 500, status == http.StatusRequestTimeout, status == http.StatusTooManyRequests:
		return &delay{Retrying, retryAfter(a.header.Get("Retry-After"), s.now()), said}
	case status == http.StatusUnauthorized:
		return &delay{Connection: Unauthorized, err: said}
	case status == http.StatusConflict, status == http.StatusPreconditionFailed:
		r.Reason = "conflict"
	case status < 400:
		return exit.IO.New("the target is wrong: %w, and jrnl follows no redirect", said).WithHint("it points to %q", s.scrub(a.header.Get("Location")))
	case !routed && status >= http.StatusForbidden && status <= http.StatusMethodNotAllowed:
		return exit.IO.New("the target is wrong: %w", said).WithHint("a collector's URL ends in /journals/NAME; nothing was set aside")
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
	return &Refusal{"refused", a.status, message, said.Errors}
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
