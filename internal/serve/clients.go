package serve

import (
	"context"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"
)

// minSilence is how long a client must have been silent to lose its connection to a new one.
const minSilence = 500 * time.Millisecond

// clients is a listener that bounds its connections. When all are in use, the client that has
// been silent for longest makes room. One that waits for the collector is not silent.
type clients struct {
	net.Listener
	limit   int
	silence time.Duration // after which any client is dropped

	mu       sync.Mutex
	open     map[*client]bool
	isClosed bool
}

func newClients(l net.Listener, limit int, silence time.Duration) *clients {
	return &clients{Listener: l, limit: limit, silence: silence, open: map[*client]bool{}}
}

func (all *clients) Accept() (net.Conn, error) {
	conn, err := all.Listener.Accept()
	if err != nil {
		return nil, err
	}
	limitUnsent(conn)
	c := &client{Conn: conn, all: all, expected: nextRequest}
	for !all.admit(c) {
		if silent := all.longestSilent(); silent != nil {
			_ = silent.Close() // its request fails, and it sends that again
		} else {
			time.Sleep(10 * time.Millisecond)
		}
	}
	return c, nil
}

func (all *clients) Close() error {
	all.mu.Lock()
	all.isClosed = true
	all.mu.Unlock()
	return all.Listener.Close()
}

func (all *clients) admit(c *client) bool {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.open) >= all.limit && !all.isClosed { // a shutdown waits for Accept
		return false
	}
	c.heardAt, all.open[c] = time.Now(), true
	return true
}

func (all *clients) list() []*client {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Collect(maps.Keys(all.open))
}

func (all *clients) longestSilent() (found *client) {
	longest := minSilence
	for _, c := range all.list() {
		if silence := c.silence(); silence > longest {
			found, longest = c, silence
		}
	}
	return found
}

func (all *clients) dropAll() {
	for _, c := range all.list() {
		_ = c.Close() // it may be closed already
	}
}

// An expectation is what the collector waits for a client to send.
type expectation int

const (
	nothing     expectation = iota
	inBody                  // each byte renews the deadline
	nextRequest             // under net/http's deadlines
)

// A client is a connection whose deadlines measure silence.
type client struct {
	net.Conn
	all *clients

	mu        sync.Mutex
	expected  expectation
	isWriting bool
	heardAt   time.Time // when bytes last moved, or the wait began
}

// silence returns how long the collector has been waiting for the client.
func (c *client) silence() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.expected == nothing && !c.isWriting {
		return 0
	}
	return time.Since(c.heardAt)
}

// expect starts or ends a wait. While the collector is at work there is no deadline, since
// net/http reads on to learn whether the client has left, and would cancel the request.
func (c *client) expect(what expectation) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.expected, c.heardAt = what, time.Now()
	var deadline time.Time
	if what != nothing {
		deadline = c.heardAt.Add(c.all.silence)
	}
	_ = c.SetReadDeadline(deadline) // if it is closed, the read says so
}

func (c *client) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.mu.Lock()
	defer c.mu.Unlock()
	if n > 0 && c.expected == inBody {
		c.heardAt = time.Now()
		_ = c.SetReadDeadline(c.heardAt.Add(c.all.silence)) // as in expect
	}
	return n, err
}

// Write tries again every second, since the system wakes a writer only once much room is free.
func (c *client) Write(p []byte) (n int, _ error) {
	c.markWriting(true)
	defer c.markWriting(false)
	for {
		_ = c.SetWriteDeadline(time.Now().Add(min(time.Second, c.all.silence/4))) // if it is closed, the write says so
		written, err := c.Conn.Write(p[n:])
		if n += written; written > 0 {
			c.markWriting(true)
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || c.silence() >= c.all.silence {
			return n, err
		}
	}
}

func (c *client) markWriting(isWriting bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.isWriting, c.heardAt = isWriting, time.Now()
}

// CloseWrite lets net/http deliver a refusal to a client that is still sending.
func (c *client) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}

func (c *client) Close() error {
	c.all.mu.Lock()
	delete(c.all.open, c)
	c.all.mu.Unlock()
	return c.Conn.Close()
}

type clientKey struct{}

func withClient(ctx context.Context, conn net.Conn) context.Context {
	if secured, ok := conn.(*tls.Conn); ok {
		conn = secured.NetConn()
	}
	return context.WithValue(ctx, clientKey{}, conn)
}

func clientOf(r *http.Request) *client { return r.Context().Value(clientKey{}).(*client) }

// watchClients tells each client when its request is being worked on.
func watchClients(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := clientOf(r)
		c.expect(nothing)
		defer c.expect(nextRequest)
		if r.Method != http.MethodPost && r.ContentLength != 0 {
			w.Header().Set("Connection", "close") // or net/http would wait for the body before it answers
		}
		next.ServeHTTP(w, r)
	})
}
