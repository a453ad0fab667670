package serve

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/relay"
	"jrnl/pkg/journal"
)

// maxPoll ends an answer to a client that follows, and that asks again at once.
const maxPoll = 4 << 20

// get answers with the entries that pass the filters in the query: all of them,
// the last N, or some of those after a cursor.
func (c *collector) get(w http.ResponseWriter, r *http.Request, active string) error {
	query := r.URL.Query()
	follows, hasLast := query.Has("after"), query.Has("last")
	after, err1 := journal.ParseCursor(cmp.Or(query.Get("after"), journal.Cursor{}.String()))
	last, err2 := strconv.ParseUint(cmp.Or(query.Get("last"), "0"), 10, 31)
	query.Del("after")
	query.Del("last")
	f, err3 := filter.Spec(query).Compile(time.Now())
	if err := cmp.Or(err1, err2, err3); err != nil {
		return &problem{status: http.StatusBadRequest, Message: err.Error()}
	}
	// A warning would not reach the client.
	read := journal.ReadOptions{Options: c.Keeper.Read.Options, OnDamage: journal.StopAlways}
	v, err := journal.At(r.Context(), active, journal.Options{ReadOptions: read})
	if err != nil {
		return err
	}
	if len(v.Segments) == 0 {
		return &problem{status: http.StatusNotFound, Message: "there is no such journal"}
	}
	follower := v.NewFollower(after)
	defer follower.Close()
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("Trailer", relay.CursorTrailer)
	if hasLast {
		err = follower.StartAtLast(r.Context(), int(last), f.NewMatcher)
	}
	limit, sent := math.MaxInt, 0
	if follows {
		limit = maxPoll
	}
	if err == nil {
		sent, err = send(r.Context(), w, follower, f, limit)
	}
	switch {
	case err == nil:
		w.Header().Set(relay.CursorTrailer, follower.Cursor().String())
		return nil
	case sent > 0:
		c.Warn(err.Error())
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	case exit.Of(err).Kind == exit.Damage:
		message := strings.ReplaceAll(err.Error(), v.Dir, r.PathValue("name"))
		return &problem{status: http.StatusUnprocessableEntity, Message: message}
	}
	return err
}

// send writes the new entries that pass a filter, until it has passed the limit. It returns how many bytes.
func send(ctx context.Context, w http.ResponseWriter, follower *journal.Follower, f *filter.Filter, limit int) (sent int, _ error) {
	newWorker := func() func(*journal.Block) []byte {
		match := f.NewMatcher()
		var lines []byte
		return func(b *journal.Block) []byte {
			for lines = lines[:0]; b.Next(); {
				ok, err := match(b)
				if ok {
					lines = append(append(lines, b.Line.Text...), '\n')
				}
				b.Fail(err)
			}
			return lines
		}
	}
	for lines, err := range journal.Poll(ctx, follower, newWorker) {
		if err == nil && len(lines) > 0 {
			// The limit is on a client that stalls, and not on an answer that is long.
			err = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(10 * time.Minute))
			if sent += len(lines); err == nil {
				_, err = w.Write(lines)
			}
		}
		if err != nil || sent > limit {
			return sent, err
		}
	}
	return sent, nil
}
