package serve

import (
	"cmp"
	"math"
	"net/http"
	"runtime"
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
	a := &answer{w: w, scans: c.scans, long: c.longScans, filter: f, limit: math.MaxInt64}
	a.rest = spool{dir: c.Dir, budget: c.answers}
	if follows {
		a.limit = maxPoll
	}
	defer a.close()
	if err := a.takeSlot(r.Context()); err != nil {
		return err
	}
	v, err := journal.At(r.Context(), active, journal.Options{ReadOptions: c.readOptions()})
	if err != nil {
		return err
	}
	if len(v.Segments) == 0 {
		w.Header().Set(relay.AbsentHeader, "true")
		return &problem{status: http.StatusNotFound, Message: "there is no such journal"}
	}
	follower := v.NewFollower(after)
	defer follower.Close()
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("Trailer", relay.CursorTrailer)
	if hasLast {
		err = follower.StartAtLast(r.Context(), int(last), f.NewMatcher)
	}
	if err == nil {
		err = a.send(r.Context(), follower)
	}
	switch {
	case err == nil:
		w.Header().Set(relay.CursorTrailer, follower.Cursor().String())
		return nil
	case a.size > 0:
		if !a.isBroken && r.Context().Err() == nil {
			c.Warn(err.Error())
		}
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	case exit.Of(err).Kind == exit.Damage:
		message := strings.ReplaceAll(err.Error(), v.Dir, r.PathValue("name"))
		return &problem{status: http.StatusUnprocessableEntity, Message: message}
	}
	return err
}

// readOptions keep a scan small. It stops at any damage, since a warning would not reach the client.
func (c *collector) readOptions() journal.ReadOptions {
	opts := c.Keeper.Read.Options
	opts.BlockSize, opts.Workers = 128<<10, min(runtime.GOMAXPROCS(0), 4)
	return journal.ReadOptions{Options: opts, OnDamage: journal.StopAlways}
}
