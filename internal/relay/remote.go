package relay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"time"

	"jrnl/internal/exit"
	"jrnl/pkg/journal"
)

// CursorTrailer is how a collector tells where an answer ended.
const CursorTrailer = "Jrnl-Cursor"

// A Remote is a journal on a collector.
type Remote struct {
	*client
	copies *copies
}

// NewRemote prepares to read a URL. Any copies of another user's answers are cleared.
func NewRemote(target string, opts ClientOptions) (*Remote, error) {
	c, err := newClient(target, opts)
	if err != nil {
		return nil, err
	}
	r := &Remote{c, copiesOf(c.base, cmp.Or(c.User, "token "+c.Token))}
	return r, r.copies.clearOthers()
}

func (c *client) urlWith(query url.Values) string {
	u, all := *c.base, c.base.Query()
	maps.Copy(all, query)
	u.RawQuery = all.Encode()
	return u.String()
}

// readError explains a read that had no answer, or the wrong one.
func (c *client) readError(a *answer, err error) error {
	switch {
	case errors.Is(err, errNoAnswer):
		return exit.Offline.New("%w", err)
	case err != nil:
		return err
	}
	kind := map[int]exit.Kind{
		http.StatusNotFound: exit.NoJournal, http.StatusBadRequest: exit.Usage, http.StatusUnprocessableEntity: exit.Damage,
		http.StatusUnauthorized: exit.Offline, http.StatusTooManyRequests: exit.Offline,
	}[a.status]
	if a.status >= 500 {
		kind = exit.Offline
	}
	return cmp.Or(kind, exit.IO).New("%s answered %s", c.base.Host, a.refusal().Message)
}

// An answerReader tells an answer that breaks off from damage in it.
type answerReader struct{ io.Reader }

func (r answerReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = exit.Offline.New("the answer broke off: %w", err)
	}
	return n, err
}

// get gives use the answer to a query, and returns its trailer.
func (r *Remote) get(ctx context.Context, query url.Values, use func(io.Reader) error) (http.Header, error) {
	response, err := r.do(ctx, http.MethodGet, r.urlWith(query), http.Header{"Accept": {"application/x-ndjson"}}, nil)
	if err != nil {
		return nil, r.readError(nil, err)
	}
	defer response.Body.Close() //nolint:errcheck // only read
	if response.StatusCode != http.StatusOK {
		a, _ := r.read(response) // the status says enough
		return nil, r.readError(a, nil)
	}
	err = use(answerReader{response.Body})
	return response.Trailer, err
}

// Read gives use the entries that answer a query. With offline, it keeps a copy
// of them, and falls back on the last copy, telling stale when that was made.
func (r *Remote) Read(ctx context.Context, query url.Values, offline bool, stale func(time.Time), use func(io.Reader) error) error {
	var kept bytes.Buffer
	_, err := r.get(ctx, query, func(body io.Reader) error {
		if offline {
			// A small answer is held back whole, so that one that breaks off can still be replaced.
			if _, err := io.CopyN(&kept, body, maxCopy+1); err != nil && !errors.Is(err, io.EOF) {
				return fmt.Errorf("%w: %w", errNoAnswer, err)
			}
		}
		return use(io.MultiReader(bytes.NewReader(kept.Bytes()), body))
	})
	if !offline || err != nil && !errors.Is(err, errNoAnswer) {
		return err
	} else if err == nil {
		return r.copies.keep(r.urlWith(query), kept.Bytes())
	}
	data, at, found := r.copies.find(r.urlWith(query))
	if !found {
		return exit.Offline.New("%w, and this query has no offline copy", err).WithHint("a query is kept once it has been answered with --offline")
	}
	stale(at)
	return use(bytes.NewReader(data))
}

// Poll returns some of the entries after a cursor, and the cursor after them.
// With a query for the last entries, it starts there.
func (r *Remote) Poll(ctx context.Context, query url.Values, after journal.Cursor) (entries []byte, next journal.Cursor, err error) {
	query = maps.Clone(query)
	query.Set("after", after.String())
	trailer, err := r.get(ctx, query, func(body io.Reader) (err error) {
		entries, err = io.ReadAll(body)
		return err
	})
	if err != nil {
		return nil, after, err
	}
	if next, err = journal.ParseCursor(trailer.Get(CursorTrailer)); err != nil {
		return nil, after, exit.IO.New("%s sent no cursor, so it cannot be followed", r.base.Host).WithHint("a proxy must pass HTTP trailers on")
	}
	return entries, next, nil
}
