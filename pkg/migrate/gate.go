package migrate

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"jrnl/internal/jsonpath"
	"jrnl/internal/script"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/logentry"
)

// A Status is the gate's verdict on an entry.
type Status string

// The verdicts. The last two take a catalog.
const (
	Current       Status = "current"
	Migrated      Status = "migrated"
	Unstamped     Status = "unstamped"
	Mismatch      Status = "mismatch"
	UnknownAction Status = "unknown-action"
)

// A Route is what becomes of all entries of one model, action and stamp.
type Route struct {
	Status    Status
	Chain     []*Migration
	Unchecked bool // the catalog says that the action has a codec of its own

	// Name and Stamp are what the entries have after the chain.
	Name  fingerprint.Name
	Stamp string

	// Err is a *MismatchError or an *UnknownActionError, for those verdicts. It is
	// a *FileError, with Mismatch, if the set misspells the name.
	Err error

	model, action, stamp string // as they are stored
	changes              []logentry.Change
	shapes               []*fingerprint.Shape // after each migration, where known
}

// A MismatchError means that an entry's shape is not the catalog's, and that no
// migration leads there.
type MismatchError struct {
	fingerprint.Name
	Have, Want Version
}

func (e *MismatchError) Error() string {
	text := fmt.Sprintf("%s is stamped %s, and the current shape is %s", e.Name, e.Have, e.Want)
	if e.Have.Shape == nil || e.Want.Shape == nil {
		return text
	}
	var changes []string
	for _, c := range fingerprint.Compare(e.Have.Shape, e.Want.Shape) {
		changes = append(changes, c.String())
	}
	return text + ": " + cmp.Or(strings.Join(changes, "; "), "the shape is the same, and only needs restamping")
}

// An UnknownActionError means that the catalog does not have an entry's action.
type UnknownActionError struct{ fingerprint.Name }

func (e *UnknownActionError) Error() string {
	return fmt.Sprintf("unknown action: %s is not in the catalog", e.Name)
}

// A StepError means that a migration could not be applied to a payload.
type StepError struct {
	Migration *Migration
	Where     string // the file and line of the step
	Err       error
}

func (e *StepError) Error() string {
	return fmt.Sprintf("the migration of %s at %s failed: %v", e.Migration.Name, e.Where, e.Err)
}

func (e *StepError) Unwrap() error { return e.Err }

// A Gate decides whether entries can be replayed by the build that a catalog
// describes, and migrates those that need it. It serves one goroutine.
type Gate struct {
	Catalog fingerprint.Catalog // may be nil
	Set     *Set                // may be nil

	routes map[[3]string]*Route
	recent [64]*Route

	decoder logentry.Decoder
	thread  script.Thread
	buffers [2][]byte
	changes []logentry.Change
}

// Route returns the verdict on e. It does not look at the outcome, nor at the payload.
func (g *Gate) Route(e *logentry.Entry) *Route {
	slot := len(e.ActionType) + 5*len(e.ModelType)
	if n := len(e.Schema); n > 1 {
		slot += int(e.Schema[n-1])*7 + int(e.Schema[n-2])*13
	}
	r := &g.recent[slot%len(g.recent)]
	if *r == nil || (*r).stamp != string(e.Schema) || (*r).action != string(e.ActionType) || (*r).model != string(e.ModelType) {
		key := [3]string{string(e.ModelType), string(e.ActionType), string(e.Schema)}
		if *r = g.routes[key]; *r == nil {
			if g.routes == nil || len(g.routes) > 10_000 {
				g.routes = map[[3]string]*Route{}
			}
			*r = g.RouteOf(fingerprint.Name{Model: e.ModelType.String(), Action: e.ActionType.String()}, e.Schema.String())
			(*r).model, (*r).action, (*r).stamp, g.routes[key] = key[0], key[1], key[2], *r
		}
	}
	return *r
}

// RouteOf is Route for a name and a stamp.
func (g *Gate) RouteOf(name fingerprint.Name, stamp string) *Route {
	r := &Route{Status: Current, Name: name, Stamp: stamp}
	for r.Stamp == "" || r.Stamp != g.Catalog[r.Name].Stamp {
		m := g.Set.next(r.Name, r.Stamp)
		if m == nil {
			break
		}
		r.Status, r.Chain, r.Name, r.Stamp = Migrated, append(r.Chain, m), m.rename(r.Name), m.To.Stamp
		r.shapes = append(r.shapes, cmp.Or(m.To.Shape, g.Shape(m.To.Stamp)))
	}
	change := func(field logentry.Field, from, to string) {
		if from != to {
			r.changes = append(r.changes, logentry.Change{Field: field, Value: logentry.AppendString(nil, []byte(to))})
		}
	}
	change(logentry.ModelType, name.Model, r.Name.Model)
	change(logentry.ActionType, name.Action, r.Name.Action)
	change(logentry.Schema, stamp, r.Stamp)
	misspelt := g.Set.misspelt(r.Name, r.Stamp)
	switch want, known := g.Catalog[r.Name]; {
	case misspelt != nil && (!known || r.Stamp != want.Stamp):
		r.Status, r.Err = Mismatch, misspelt
	case g.Catalog != nil && !known:
		r.Status, r.Err = UnknownAction, &UnknownActionError{r.Name}
	case known && want.Stamp == "":
		r.Unchecked = true
	case r.Stamp == "":
		r.Status = Unstamped
	case known && r.Stamp != want.Stamp:
		r.Status, r.Err = Mismatch, &MismatchError{r.Name, Version{r.Stamp, g.Shape(r.Stamp)}, Version{want.Stamp, want.Shape}}
	}
	return r
}

// Shape returns the shape that the catalog or the set gives for a stamp, or nil.
func (g *Gate) Shape(stamp string) *fingerprint.Shape {
	for _, a := range g.Catalog {
		if a.Shape != nil && (a.Stamp == stamp || strings.HasPrefix(stamp, "1:") && slices.Contains(a.Shape.Stamps(), stamp)) {
			return a.Shape
		}
	}
	return g.Set.Shape(stamp)
}

// Payload returns e's payload as JSON, taken through the route's chain. The result
// lasts until the gate's next call. Any error is a *StepError.
func (g *Gate) Payload(r *Route, e *logentry.Entry) (_ []byte, err error) {
	payload, spare := e.Payload.AppendValue(g.buffers[0][:0]), g.buffers[1]
	defer func() { g.buffers = [2][]byte{payload, spare} }()
	if len(r.Chain) > 0 && !g.decoder.IsJSON(payload) {
		return nil, &StepError{r.Chain[0], r.Chain[0].Where(), errors.New("the payload is not JSON")}
	}
	for i, m := range r.Chain {
		for _, s := range m.steps {
			root := jsonpath.Root(payload)
			if spare, err = s.apply(append(spare[:0], payload[:root.Start]...), root, &g.thread); err != nil {
				return nil, &StepError{m, s.node.Where(), fmt.Errorf("%s %s: %w", s.verb, s.path, err)}
			}
			payload, spare = append(spare, payload[root.End():]...), payload
		}
		strictness := fingerprint.Lenient
		if m.From.Stamp == "" || m.To.Shape == nil { // the steps could not be checked at load
			strictness = fingerprint.NoRename
		}
		if shape := r.shapes[i]; shape != nil {
			if err := shape.Check(payload, strictness); err != nil {
				return nil, &StepError{m, m.Where(), err}
			}
		}
	}
	return payload, nil
}

// AppendLine appends the line that e was decoded from, taken through the route's
// chain. A copy of that line does as well. Only payload, schema, v and renamed types change.
func (g *Gate) AppendLine(dst []byte, r *Route, line []byte, e *logentry.Entry) ([]byte, error) {
	if len(r.Chain) == 0 {
		return append(dst, line...), nil
	}
	if !e.IsIn(line) {
		e = new(logentry.Entry)
		if err := new(logentry.Decoder).Decode(line, e); err != nil {
			return nil, err
		}
	}
	payload, err := g.Payload(r, e)
	if err != nil {
		return nil, err
	}
	g.changes = append(g.changes[:0], r.changes...)
	if !e.Payload.Respelled() || !bytes.Equal(e.Payload.Value(), payload) {
		g.buffers[1] = logentry.AppendString(g.buffers[1][:0], payload)
		g.changes = append(g.changes, logentry.Change{Field: logentry.Payload, Value: g.buffers[1]})
	}
	if e.V != logentry.Version || e.Schema == nil {
		g.changes = append(g.changes, logentry.Change{Field: logentry.V, Value: []byte{'0' + logentry.Version}})
	}
	return e.AppendChanged(dst, line, g.changes...), nil
}
