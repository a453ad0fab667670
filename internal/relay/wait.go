package relay

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

func doubling(limit time.Duration) backoff.ExponentialBackOff {
	return backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: limit}
}

// persist calls send until its error is no delay. In a single pass it tries once.
func (r *relay) persist(ctx context.Context, send func() error) error {
	probing, retrying := doubling(30*time.Second), doubling(5*time.Minute)
	for {
		err := send()
		if ctx.Err() != nil && err != nil {
			return ctx.Err()
		}
		d, isDelay := errors.AsType[*delay](err)
		if _, isRefusal := errors.AsType[*Refusal](err); err == nil || isRefusal {
			return cmp.Or(r.become(Online, ""), err)
		} else if !isDelay {
			return err
		}
		if err := cmp.Or(r.become(d.Connection, d.Error()), r.checkpoint(true)); err != nil || !r.Follow {
			return cmp.Or(err, error(d))
		}
		switch d.Connection {
		case Offline:
			err = r.probe(ctx, &probing)
		case Unauthorized:
			err = r.awaitToken(ctx, d)
		default:
			err = r.Sleep(ctx, cmp.Or(d.retryAfter, retrying.NextBackOff()))
		}
		if err != nil {
			return err
		}
	}
}

func (r *relay) become(c Connection, cause string) error {
	o, was := r.outbox, r.outbox.Connection
	if was == c && (r.announced || c == Online) && (r.server == nil || r.server.User == o.User) {
		return nil
	}
	if r.server != nil {
		o.User = r.server.User
	}
	if was != c {
		o.Connection, o.Since = c, r.Now()
	}
	if err := o.save(); err != nil || c == Online && (was == Idle || was == Online) {
		return err
	}
	r.announced = true
	return r.Event(Event{Event: string(c), Refusal: Refusal{Message: cause}})
}

// probe returns once the server gives any answer at all.
func (r *relay) probe(ctx context.Context, pauses *backoff.ExponentialBackOff) error {
	for {
		if err := r.Sleep(ctx, pauses.NextBackOff()); err != nil {
			return err
		}
		if _, err := r.server.ask(ctx, http.MethodGet, r.server.origin()+"/"+strings.TrimPrefix(r.Client.Health, "/"), http.Header{}, nil); !errors.Is(err, errNoAnswer) {
			return err
		}
	}
}

// awaitToken returns once the token file has a new token. One from the environment cannot change.
func (r *relay) awaitToken(ctx context.Context, d *delay) error {
	if r.server.TokenFile == "" {
		return d
	}
	for refused := r.server.Token; ; {
		if err := r.Sleep(ctx, time.Second); err != nil {
			return err
		}
		// While it is being replaced, the file may be absent or empty.
		if r.server.readToken() == nil && r.server.Token != refused && r.server.Token != "" {
			return r.outbox.admit(r.User, r.server.Token)
		}
	}
}
