package relay

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"jrnl/internal/config"
	"jrnl/internal/exit"
)

// UserHeader names the user: in a request the one that the token must be of, and
// in a collector's answer the one that it is of.
const UserHeader = "Jrnl-User"

// IsURL reports whether a path or a target is a URL.
func IsURL(s string) bool { return strings.Contains(s, "://") }

// IsLoopback reports whether a host, with no port, is this machine.
func IsLoopback(host string) bool { return host == "localhost" || net.ParseIP(host).IsLoopback() }

// ClientOptions say how a server is reached.
type ClientOptions struct {
	Token, TokenFile string
	CAFile           string
	Timeout          time.Duration
	Health           string // the path that is probed while offline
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
	transport.ResponseHeaderTimeout, transport.DialContext = opts.Timeout, (&net.Dialer{Timeout: opts.Timeout}).DialContext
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

func (c *client) do(ctx context.Context, method, url string, header http.Header, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header
	if c.Token != "" {
		header.Set("Authorization", "Bearer "+c.Token)
	}
	if c.User != "" {
		header.Set(UserHeader, headerValue(c.User))
	}
	response, err := c.http.Do(request)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return nil, exit.IO.New("%w", err).WithHint("check the URL; --ca-file names a certificate authority of your own")
	} else if err != nil {
		return nil, fmt.Errorf("%w from %s: %s", errNoAnswer, c.base.Host, c.scrub(errors.Unwrap(err).Error()))
	}
	return response, nil
}

// An answer is a whole response, without any echo of the token.
type answer struct {
	status int
	header http.Header
	body   []byte
}

const maxAnswer = 2 << 20

func (c *client) ask(ctx context.Context, method, url string, header http.Header, body []byte) (*answer, error) {
	if c.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.Timeout)
		defer cancel()
	}
	response, err := c.do(ctx, method, url, header, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // only read
	a, err := c.read(response)
	if err != nil && method == http.MethodGet { // for a write, the status is the answer
		return nil, fmt.Errorf("%w from %s: %w", errNoAnswer, c.base.Host, err)
	}
	return a, nil
}

func (c *client) read(response *http.Response) (*answer, error) {
	text, err := io.ReadAll(io.LimitReader(response.Body, maxAnswer+1))
	if len(text) > maxAnswer {
		err = fmt.Errorf("it is longer than %d MiB", maxAnswer>>20)
	}
	return &answer{response.StatusCode, response.Header, []byte(c.scrub(string(text)))}, err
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
