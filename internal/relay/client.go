package relay

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"jrnl/internal/config"
	"jrnl/internal/exit"
)

// UserHeader names the user: in a request the one that the token must be of, and
// in a collector's answer the one that it is of.
const UserHeader = "Jrnl-User"

// AbsentHeader marks a collector's answer that it has no such journal. Any server may answer 404.
const AbsentHeader = "Jrnl-Absent"

// IsURL reports whether a path or a target is a URL.
func IsURL(s string) bool { return strings.Contains(s, "://") }

// IsLoopback reports whether a host, with no port, is this machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// ClientOptions say how a server is reached.
type ClientOptions struct {
	Token, TokenFile string
	CAFile           string
	Timeout          time.Duration // of silence
	Health           string        // the path that is probed while offline
	User             string
}

type client struct {
	ClientOptions
	base *url.URL
	http *http.Client
}

func parseURL(target string) (*url.URL, error) {
	u, err := url.Parse(target)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		return nil, exit.Usage.New("this is not a URL like https://host/journals/NAME")
	case u.User != nil:
		return nil, exit.Usage.New("a URL is stored and printed, so it must not hold a password").WithHint("use JRNL_TOKEN or --token-file")
	}
	u.Fragment, u.Host = "", strings.ToLower(u.Host)
	return u, nil
}

func newClient(target string, opts ClientOptions) (c *client, err error) {
	c = &client{ClientOptions: opts}
	if c.base, err = parseURL(target); err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.DialContext, transport.TLSHandshakeTimeout = (&net.Dialer{Control: limitUnsent}).DialContext, 0
	if opts.CAFile != "" {
		pem, err := os.ReadFile(opts.CAFile)
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if err != nil || !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(pem) {
			return nil, exit.Config.New("%s cannot be read as PEM certificates", opts.CAFile)
		}
	}
	// A redirect could take the token, and the entries, anywhere.
	c.http = &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	return c, c.readToken()
}

func (c *client) readToken() error {
	if c.TokenFile != "" {
		text, err := config.ReadText(c.TokenFile)
		if err != nil {
			return err
		}
		c.Token = string(text)
	}
	switch c.Token = strings.TrimSpace(c.Token); {
	case strings.ContainsFunc(c.Token, isNotVisible):
		return exit.Usage.New("the token holds spaces, or characters that no header can")
	case c.Token != "" && c.base.Scheme == "http" && !IsLoopback(c.base.Hostname()):
		return exit.Usage.New("a token travels over plain HTTP only to loopback").WithHint("use https://%s", c.base.Host)
	}
	return nil
}

func isNotVisible(r rune) bool { return r <= ' ' || r > '~' }

// errNoAnswer marks a request that may or may not have arrived.
var errNoAnswer = errors.New("no answer")

// errNotSent marks one that cannot have.
var errNotSent = fmt.Errorf("%w", errNoAnswer)

// urlOf returns where a route's path leads, or with none the target itself.
func (c *client) urlOf(path string) string {
	if path == "" {
		return c.base.String()
	}
	if c.base.RawQuery != "" && strings.Contains(path, "?") {
		path += "&" + c.base.RawQuery
	} else if c.base.RawQuery != "" {
		path += "?" + c.base.RawQuery
	}
	return c.origin() + strings.TrimSuffix(c.base.EscapedPath(), "/") + path
}

func (c *client) origin() string { return c.base.Scheme + "://" + c.base.Host }

// A reply is a response whose body is yet to be read.
type reply struct {
	*http.Response
	wasResent bool
}

func (c *client) do(ctx context.Context, method, url string, header http.Header, body []byte) (*reply, error) {
	ctx, dog := newWatchdog(ctx, cmp.Or(c.Timeout, 24*time.Hour))
	var tries atomic.Int32 // the transport tries again if a connection that it had kept open breaks
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { tries.Add(1) }})
	request, err := http.NewRequestWithContext(ctx, method, url, nil)
	if err != nil {
		dog.end()
		return nil, err
	}
	if len(body) > 0 {
		request.GetBody = func() (io.ReadCloser, error) {
			return io.NopCloser(&upload{Reader: bytes.NewReader(body), watchdog: dog}), nil
		}
		request.Body, _ = request.GetBody()
		request.ContentLength = int64(len(body))
	}
	request.Header = header
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.User != "" {
		header.Set(UserHeader, headerValue(c.User))
	}
	response, err := c.http.Do(request) //nolint:bodyclose // the caller does
	if err == nil {
		dog.timer.Stop()
		response.Body = download{response.Body, dog}
		return &reply{response, tries.Load() > 1}, nil
	}
	dog.end()
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if isUntrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, exit.IO.New("%w", err).WithHint("check the URL; --ca-file names a certificate authority of your own")
	}
	kind := errNoAnswer
	if tries.Load() == 0 {
		kind = errNotSent
	}
	return nil, fmt.Errorf("%w from %s: %s", kind, c.base.Host, c.scrub(errors.Unwrap(err).Error()))
}

// An answer is a whole response, without any echo of the token.
type answer struct {
	status    int
	header    http.Header
	body      []byte
	wasResent bool
}

const maxAnswer = 2 << 20

func (c *client) ask(ctx context.Context, method, url string, header http.Header, body []byte) (*answer, error) {
	response, err := c.do(ctx, method, url, header, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	a, err := c.read(response)
	// For a write the status is the answer, unless what broke off may be a sign-in page.
	mayBePage := a.status/100 == 2 && len(a.body) < maxAnswer && strings.Contains(a.header.Get("Content-Type"), "html")
	if err != nil && (method == http.MethodGet || mayBePage) {
		return nil, fmt.Errorf("%w from %s: %w", errNoAnswer, c.base.Host, err)
	}
	return a, nil
}

func (c *client) read(response *reply) (*answer, error) {
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	if len(text) > maxAnswer {
		err = fmt.Errorf("it is longer than %d MiB", maxAnswer>>20)
	}
	return &answer{response.StatusCode, response.Header, []byte(c.scrub(string(text))), response.wasResent}, err
}

func (c *client) scrub(text string) string {
	if c.Token == "" {
		return text
	}
	return strings.NewReplacer(c.Token, "[token]", strings.ReplaceAll(c.Token, "/", `\/`), "[token]", url.QueryEscape(c.Token), "[token]").Replace(text)
}

// headerValue returns text as it is if a header can hold it, and otherwise percent-encoded.
func headerValue(text string) string {
	if strings.ContainsFunc(text, isNotVisible) {
		return url.PathEscape(text)
	}
	return text
}
