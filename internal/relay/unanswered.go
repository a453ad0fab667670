package relay

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"
)

// inProgressLimit is how long a 409 may mean that the server is still at work on an earlier try.
const inProgressLimit = 5 * time.Minute

// An unanswered names the write that the server may have had, though no answer came.
type unanswered struct {
	ID         string    `json:"id"`
	Conflicted time.Time `json:"conflicted,omitzero"` // when a retry first met a 409
}

// send sends writes once. It calls record whenever u has changed, and first of all
// before they go, since a kill loses an answer too.
func (u *unanswered) send(ctx context.Context, s sink, writes []Write, now func() time.Time, record func() error) (repeats int, err error) {
	wasLost := u.ID == writes[0].ID
	if !wasLost {
		*u = unanswered{ID: writes[0].ID}
		if err := record(); err != nil {
			return 0, err
		}
	}
	repeats, err = s.send(ctx, writes)
	refusal, isRefusal := errors.AsType[*Refusal](err)
	d, isDelay := errors.AsType[*delay](err)
	switch {
	case isRefusal && refusal.HTTPStatus == http.StatusConflict && (wasLost || refusal.wasResent):
		if u.Conflicted.IsZero() {
			u.Conflicted = now()
		}
		if now().Sub(u.Conflicted) < inProgressLimit {
			return 0, cmp.Or(record(), error(&delay{Connection: Retrying, err: errInProgress}))
		}
	case err == nil || isRefusal:
	case wasLost || ctx.Err() != nil || isDelay && d.mayHaveArrived:
		return 0, err
	}
	if *u = (unanswered{}); isDelay {
		err = cmp.Or(record(), err)
	}
	return repeats, err
}

var errInProgress = errors.New("the server answered 409 Conflict, and may still be at work on a try whose answer was lost")
