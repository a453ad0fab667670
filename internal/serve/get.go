package serve

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/fault"
	"jrnl/internal/filter"
	"jrnl/internal/journal"
	"jrnl/internal/relay"
	"jrnl/pkg/segment"
)

// maxPoll ends an answer to a client that follows, and that asks again at once.
const maxPoll = 4 << 20

var errEnough = errors.New("enough")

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
	j, err := journal.At(active)
	if err != nil {
		return err
	}
	follower := journal.Follow(j, after, journal.Options{Scan: c.Keeper.Read.Scan, Strict: true}) // a warning would not reach the client
	defer follower.Close()
	if len(j.Segments) == 0 {
		return &problem{status: http.StatusNotFound, Message: "there is no such journal"}
	}
	out := &answer{ResponseWriter: w}
	w.Header().Set("Content-Type", "application/x-ndjson")
	w.Header().Set("Trailer", relay.CursorTrailer)
	follower.Passed = func() error {
		if follows && out.sent > maxPoll {
			return errEnough
		}
		return r.Context().Err()
	}
	if hasLast {
		err = follower.StartAtLast(int(last), f.NewMatcher)
	}
	if err == nil {
		err = follower.Poll(func() journal.Worker { return &lister{answer: out, match: f.NewMatcher()} })
	}
	switch {
	case err == nil || errors.Is(err, errEnough):
		w.Header().Set(relay.CursorTrailer, follower.Cursor().String())
		return nil
	case out.sent > 0:
		c.Warn(err.Error())
		panic(http.ErrAbortHandler) // so that the client cannot take a part for the whole
	case fault.Of(err).Kind == fault.Damage:
		return &problem{status: http.StatusUnprocessableEntity, Message: strings.ReplaceAll(err.Error(), j.Dir, r.PathValue("name"))}
	}
	return err
}

type answer struct {
	http.ResponseWriter
	sent int
}

type lister struct {
	*answer
	match journal.Matcher
	lines []byte
}

func (l *lister) Entry(b *segment.Block) error {
	ok, err := l.match(b)
	if ok {
		l.lines = append(append(l.lines, b.Line.Text...), '\n')
	}
	return err
}

func (l *lister) Commit(journal.Place) error {
	if len(l.lines) == 0 {
		return nil
	}
	// The limit is on a client that stalls, and not on an answer that is long.
	err := http.NewResponseController(l.ResponseWriter).SetWriteDeadline(time.Now().Add(10 * time.Minute))
	if err == nil {
		_, err = l.Write(l.lines)
	}
	l.sent, l.lines = l.sent+len(l.lines), l.lines[:0]
	return err
}
