package relay

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/config"
	"jrnl/internal/filter"
	"jrnl/internal/jsonpath"
	"jrnl/pkg/logentry"
)

// A Spec is a route as it is written.
type Spec struct {
	Model              string `json:"model,omitempty"`
	Action             string `json:"action"`
	Method             string `json:"method"`
	Path               string `json:"path"`
	UnlessChangedSince string `json:"unlessChangedSince,omitempty"`
	IfMatch            string `json:"ifMatch,omitempty"`
	SentOn             int    `json:"sentOn,omitempty"` // a status besides 2xx that means stored
}

// A Route turns the entries of one action into requests.
type Route struct {
	Spec
	literals   []string // one more than fields
	fields     []filter.Field
	since, tag *filter.Field
	paths      *regexp.Regexp
}

// LoadRoutes reads a routes file. Any fault is a *rulefile.Error.
func LoadRoutes(path string) (routes []*Route, err error) {
	root, err := config.Load(path)
	if err != nil {
		return nil, err
	}
	fields, err := root.Fields("routes!")
	items, listErr := fields["routes"].List()
	if err = cmp.Or(err, listErr); err == nil && len(items) == 0 {
		err = root.Errorf("there is no route")
	}
	for i := 0; i < len(items) && err == nil; i++ {
		var r *Route
		if r, err = readRoute(items[i]); err == nil && slices.ContainsFunc(routes, func(other *Route) bool {
			return other.Action == r.Action && (other.Model == r.Model || other.Model == "" || r.Model == "")
		}) {
			err = items[i].Errorf("%s has a route already", r.Action)
		}
		routes = append(routes, r)
	}
	return routes, err
}

func readRoute(n config.Node) (*Route, error) {
	fields, err := n.Fields("action!", "model", "method", "path!", "unlessChangedSince", "ifMatch", "sentOn")
	r, sentOn := new(Route), ""
	for key, value := range map[string]*string{
		"action": &r.Action, "model": &r.Model, "method": &r.Method, "path": &r.Path,
		"unlessChangedSince": &r.UnlessChangedSince, "ifMatch": &r.IfMatch, "sentOn": &sentOn,
	} {
		if err == nil {
			*value, err = fields[key].Text()
		}
	}
	if err != nil {
		return nil, err
	}
	if sentOn == "303" {
		r.SentOn = http.StatusSeeOther
	} else if sentOn != "" {
		return nil, n.Errorf("sentOn can only be 303")
	}
	r.Method = cmp.Or(strings.ToUpper(r.Method), http.MethodPost)
	if err := r.compile(); err != nil {
		return nil, n.Errorf("%v", err)
	}
	return r, nil
}

var (
	holeRE    = regexp.MustCompile(`\{([^{}]*)\}`)
	literalRE = regexp.MustCompile(`^(?:[\w.~!$&'()*+,;=:@/?-]|%[[:xdigit:]]{2})*$`)
)

func (r *Route) compile() error {
	if !slices.Contains([]string{"POST", "PUT", "PATCH", "DELETE"}, r.Method) {
		return fmt.Errorf("the method is POST, PUT, PATCH or DELETE, not %q", r.Method)
	}
	r.literals, r.fields = holeRE.Split(r.Path, -1), nil
	if !strings.HasPrefix(r.Path, "/") || strings.HasPrefix(r.Path, "//") || climbs(r.Path) || !literalRE.MatchString(strings.Join(r.literals, "")) {
		return fmt.Errorf("%q is not a path such as /api/notes/{payload.id}", r.Path)
	}
	for _, hole := range holeRE.FindAllStringSubmatch(r.Path, -1) {
		f, err := routeField(hole[1])
		if err != nil {
			return err
		}
		r.fields = append(r.fields, f)
	}
	var quoted []string
	for _, literal := range r.literals {
		quoted = append(quoted, regexp.QuoteMeta(literal))
	}
	r.paths = regexp.MustCompile("^" + strings.Join(quoted, "[^/?]*") + "$")
	var sinceErr, tagErr error
	r.since, sinceErr = optionalField(r.UnlessChangedSince)
	r.tag, tagErr = optionalField(r.IfMatch)
	return cmp.Or(sinceErr, tagErr)
}

// makes reports whether w is a request to the route's endpoint.
func (r *Route) makes(w Write) bool { return r.Method == w.Method && r.paths.MatchString(w.Path) }

func optionalField(text string) (*filter.Field, error) {
	if text == "" {
		return nil, nil
	}
	f, err := routeField(text)
	return &f, err
}

func routeField(text string) (filter.Field, error) {
	f, err := filter.ParseField(strings.TrimSpace(text))
	if err == nil && f.Inside.Spreads() {
		err = fmt.Errorf("%s may be many values, and a request needs one", text)
	}
	return f, err
}

// climbs reports whether any server could read a part of path as . or .. .
func climbs(path string) bool {
	return slices.ContainsFunc(strings.FieldsFunc(path, func(r rune) bool { return strings.ContainsRune(`/\;?`, r) }), func(part string) bool {
		return part == "." || part == ".."
	})
}

func routeOf(routes []*Route, e *logentry.Entry) *Route {
	for _, r := range routes {
		if r.Action == string(e.ActionType.Value()) && (r.Model == "" || r.Model == string(e.ModelType.Value())) {
			return r
		}
	}
	return nil
}

// request fills in the method, path and precondition for an entry.
func (r *Route) request(picker *filter.Picker, e *logentry.Entry) (w Write, err error) {
	w.Method = r.Method
	path := r.literals[0]
	for i := range r.fields {
		f := &r.fields[i]
		value, err := scalar(picker, f, e)
		if err != nil {
			return w, err
		}
		if strings.Contains(path, "?") {
			path += url.QueryEscape(value) + r.literals[i+1]
			continue
		}
		// Some servers undo the escaping before they resolve the dots.
		if path += url.PathEscape(value) + r.literals[i+1]; climbs(value) || climbs(path) {
			return w, fmt.Errorf("%s would climb out of the route", f.Name)
		}
	}
	if r.since != nil {
		value, err := scalar(picker, r.since, e)
		if err != nil {
			return w, err
		}
		if w.UnlessChangedSince = httpDate(value); w.UnlessChangedSince == "" {
			return w, fmt.Errorf("%s is not a plausible time", r.since.Name)
		}
	}
	if r.tag != nil {
		value, err := scalar(picker, r.tag, e)
		if err != nil {
			return w, err
		}
		if w.IfMatch = value; !tagRE.MatchString(value) {
			w.IfMatch = `"` + value + `"`
		}
		if !tagRE.MatchString(w.IfMatch) {
			return Write{Method: r.Method}, fmt.Errorf("%s is not an entity tag", r.tag.Name)
		}
	}
	w.Path = path
	return w, nil
}

var tagRE = regexp.MustCompile(`^(?:W/)?"[!#-~]*"$`)

func scalar(picker *filter.Picker, f *filter.Field, e *logentry.Entry) (string, error) {
	values := picker.Pick(f, e)
	if len(values) == 0 || values[0].Kind() != jsonpath.String && values[0].Kind() != jsonpath.Number || len(values[0].Text()) == 0 {
		return "", errors.New(f.Name + " is missing, empty, or neither text nor a number")
	}
	return string(values[0].Text()), nil
}

// httpDate returns "" for what is no time at which a record can have been changed, such as a
// version number. As a precondition that would always fail, or else never.
func httpDate(value string) string {
	t, _ := http.ParseTime(value) // else it is zero
	if n, notNumber := strconv.ParseInt(value, 10, 64); notNumber == nil && n < 1e11 {
		t = time.Unix(n, 0) // as milliseconds it would be before 1974
	} else if ms, _, notTime := filter.ParseTime(value, time.Time{}); notTime == nil && ms > 0 {
		t = time.UnixMilli(ms)
	}
	const earliestYear = 1990
	if t.Year() < earliestYear || t.After(time.Now().AddDate(1, 0, 0)) {
		return ""
	}
	return t.UTC().Format(http.TimeFormat)
}
