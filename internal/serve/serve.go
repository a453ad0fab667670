// Package serve is the collector: journals behind HTTP.
package serve

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"log"
	"net"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/internal/relay"
)

// ActiveName is the name of each journal's active file, in the directory of its NAME.
const ActiveName = "journal.jsonl"

// DefaultSilence is how long a client may send or take nothing.
const DefaultSilence = 2 * time.Minute

// Options say what is served, and to whom.
type Options struct {
	Dir             string
	Listen          string
	Tokens          Tokens // nil for none, which only loopback allows
	TLSCert, TLSKey string
	MaxBody         int64
	Silence         time.Duration // after which a client is dropped; 0 for DefaultSilence
	Keeper          *keep.Keeper

	Listening func(url string) error
	Warn      func(string)
}

type collector struct {
	Options
	uploads, answers *semaphore.Weighted // the budgets of spools
	quick, bulk      lane
	scans, longScans *scans
	sinks            sinks
}

// Run serves until ctx ends, and then lets the requests that are under way finish.
func Run(ctx context.Context, opts Options) error {
	clients, listener, scheme, err := opts.listen()
	if err != nil {
		return err
	}
	if err := opts.Keeper.Disk.Mkdir(opts.Dir, durable.Private); err != nil {
		return errors.Join(err, listener.Close())
	}
	c := &collector{
		Options: opts, uploads: semaphore.NewWeighted(uploadMemory), answers: semaphore.NewWeighted(answerMemory),
		quick: newLane(quickMemory), bulk: newLane(bulkMemory),
		scans: &scans{slots: newLane(maxScans)}, longScans: &scans{slots: newLane(1)},
	}
	server := &http.Server{
		Handler: watchClients(c.routes()), ConnContext: withClient, ErrorLog: log.New(warner(opts.Warn), "", 0),
		ReadHeaderTimeout: clients.silence, IdleTimeout: clients.silence, MaxHeaderBytes: maxHeader,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	if err := opts.Listening(scheme + "://" + listener.Addr().String()); err != nil {
		return errors.Join(err, server.Close())
	}
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	context.AfterFunc(grace, clients.dropAll) // whoever had no answer sends again
	if server.Shutdown(grace) != nil {
		err = server.Close()
	}
	c.sinks.close()
	return err
}

func (c *collector) routes() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /up", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, map[string]bool{"up": true})
	})
	mux.HandleFunc("POST /journals/{name}", c.withJournal(c.post))
	mux.HandleFunc("GET /journals/{name}", c.withJournal(c.get))
	return mux
}

type warner func(string)

func (w warner) Write(p []byte) (int, error) {
	w(strings.TrimSpace(string(p)))
	return len(p), nil
}

func (o Options) listen() (_ *clients, _ net.Listener, scheme string, _ error) {
	host, _, err := net.SplitHostPort(o.Listen)
	switch {
	case err != nil:
		return nil, nil, "", exit.Usage.New("--listen: %w", err)
	case !relay.IsLoopback(host) && (o.Tokens == nil || o.TLSCert == ""):
		return nil, nil, "", exit.Usage.New("off loopback, serve needs --tokens, --tls-cert and --tls-key")
	}
	var certificate tls.Certificate
	if o.TLSCert != "" {
		if certificate, err = tls.LoadX509KeyPair(o.TLSCert, o.TLSKey); err != nil {
			return nil, nil, "", exit.Config.New("--tls-cert and --tls-key: %w", err)
		}
	}
	listener, err := net.Listen("tcp", o.Listen)
	if err != nil {
		return nil, nil, "", err
	}
	all := newClients(listener, maxConnections, cmp.Or(o.Silence, DefaultSilence))
	if o.TLSCert == "" {
		return all, all, "http", nil
	}
	return all, tls.NewListener(all, &tls.Config{Certificates: []tls.Certificate{certificate}}), "https", nil
}

// A name is safe as one part of a path on any system.
var nameRE = regexp.MustCompile(`^[A-Za-z0-9](?:[A-Za-z0-9._@-]{0,98}[A-Za-z0-9_-])?$`)

func isName(name string) bool { return nameRE.MatchString(name) && filepath.IsLocal(name) }

// A problem is an error that the client is told of.
type problem struct {
	status  int
	Message string              `json:"message"`
	Errors  map[string][]string `json:"errors,omitempty"`
}

func (p *problem) Error() string { return p.Message }

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // a client that misses its answer asks again
}

// withJournal finds out who asks, and gives handle the active file of that user's journal.
func (c *collector) withJournal(handle func(w http.ResponseWriter, r *http.Request, active string) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		user, err := c.authenticate(w, r)
		if name := r.PathValue("name"); err == nil && !isName(name) {
			err = &problem{status: http.StatusNotFound, Message: "a journal's name is up to 100 letters, digits, and . _ - @"}
		} else if err == nil {
			err = handle(w, r, filepath.Join(c.Dir, user, name, ActiveName))
		}
		if err == nil {
			return
		}
		p, isProblem := errors.AsType[*problem](err)
		if !isProblem && !errors.Is(err, context.Canceled) { // a client that has left is no news
			c.Warn(err.Error())
		}
		const unavailable = "the journal cannot be used now; the collector's log says why"
		p = cmp.Or(p, &problem{status: http.StatusServiceUnavailable, Message: unavailable})
		reply(w, p.status, p)
	}
}
