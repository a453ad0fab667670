package serve

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"jrnl/internal/config"
	"jrnl/internal/relay"
	"jrnl/pkg/journal"
)

// Tokens maps the SHA-256 of each token, in hex, to its user.
type Tokens map[string]string

var hashRE = regexp.MustCompile(`^[0-9a-f]{64}$`)

// LoadTokens reads a tokens file. Any fault is a *rulefile.Error.
func LoadTokens(path string) (Tokens, error) {
	root, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	pairs, err := root.Pairs()
	tokens, spellings := Tokens{}, map[string]string{}
	for _, p := range pairs {
		hash := strings.TrimPrefix(strings.ToLower(p.Name), "sha256:")
		user, _ := p.Value.Text() // what is not text is no name either
		switch other := spellings[strings.ToLower(user)]; {
		case !hashRE.MatchString(hash): // and it is not quoted, since it may be the token itself
			return nil, p.Key.Errorf("each key must be the SHA-256 of a token, in hex, and each value its user")
		case hash == journal.Sum(nil) || tokens[hash] != "":
			return nil, p.Key.Errorf("this is the hash of an empty token, or of one that is listed already")
		case !isName(user):
			return nil, p.Value.Errorf("a user's name is up to 100 letters, digits, and . _ - @")
		case other != "" && other != user:
			return nil, p.Value.Errorf("%s and %s would share a directory on some systems", other, user)
		}
		tokens[hash], spellings[strings.ToLower(user)] = user, user
	}
	return tokens, err
}

func (c *collector) authenticate(w http.ResponseWriter, r *http.Request) (user string, err error) {
	if c.Tokens == nil {
		// Any web page could reach loopback, through the browser or through a name of its own.
		if !relay.IsLoopback((&url.URL{Host: r.Host}).Hostname()) || r.Header.Get("Origin") != "" {
			return "", &problem{status: http.StatusForbidden, Message: "without tokens, only programs on this machine are served"}
		}
		return "", nil
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	user = c.Tokens[journal.Sum([]byte(token))]
	if claimed := r.Header.Get(relay.UserHeader); !strings.EqualFold(scheme, "Bearer") || user == "" || claimed != "" && claimed != user {
		w.Header().Set("WWW-Authenticate", "Bearer")
		return "", &problem{status: http.StatusUnauthorized, Message: "the token is missing, unknown, or another user's"}
	}
	w.Header().Set(relay.UserHeader, user)
	return user, nil
}
