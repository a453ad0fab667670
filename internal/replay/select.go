package replay

import (
	"fmt"
	"slices"

	"go.starlark.net/starlark"

	"jrnl/internal/evolve"
	"jrnl/internal/exit"
	"jrnl/internal/jsonpath"
	"jrnl/internal/keyset"
	"jrnl/internal/script"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
	"jrnl/pkg/rulefile"
)

// A batch is the model's entries of one block. It has its own copy of their bytes.
type batch struct {
	data  []byte
	items []item
	path  string
	line  int64 // of the block's first
	order int64 // among batches
}

// An item is one entry, for one of the entities that it touches.
type item struct {
	from, to int32 // in data: the line, or just the payload if no more is needed
	isLine   bool
	index    int32 // of its line in the block
	entity   int32
	action   *starlark.Function
}

func (b *batch) position(it *item) journal.Position {
	return journal.Position{Path: b.path, Line: b.line + int64(it.index)}
}

// A selection decides, in order, which entries are applied.
type selection struct {
	*Options
	deliver func(*batch) error

	ofModel  int64
	batches  int64
	keys     keyset.Set
	entities keyset.Names
	stopped  []bool             // by entity
	stamps   map[string]stamped // by action
}

type stamped struct {
	stamp   string
	payload []byte
}

// A candidate is what a worker has found out about an entry, for the selection to judge.
type candidate struct {
	key      keyset.Hash
	entities [][]byte
	isLate   bool
	route    *migrate.Route
	payload  logentry.Text
	err      error
	item     item
}

type selector struct {
	*Options
	gate    *migrate.Gate
	thread  *script.Thread
	actions map[*migrate.Route]*starlark.Function
	decoder logentry.Decoder

	block      *journal.Block
	seen       int64
	candidates []candidate
	names      [][]byte
	data       []byte
}

func (s *selection) newSelector() func(*journal.Block) *selector {
	w := &selector{Options: s.Options, gate: s.Rules.Gate(), actions: map[*migrate.Route]*starlark.Function{}}
	if s.Reducer != nil {
		w.thread = s.NewThread()
	}
	return func(b *journal.Block) *selector {
		w.block, w.seen, w.candidates, w.names = b, 0, w.candidates[:0], w.names[:0]
		w.data = make([]byte, 0, len(w.data)+len(w.data)/8) // the last block's has gone to a batch
		for b.Next() {
			w.consider(b)
		}
		return w
	}
}

func (w *selector) wants(entity []byte) bool {
	return len(w.Entities) == 0 || slices.Contains(w.Entities, string(entity))
}

func (w *selector) consider(b *journal.Block) {
	l := &b.Line
	route := w.gate.Route(&l.Entry)
	if route.Name.Model != w.Model {
		return
	}
	if w.seen++; l.Outcome == logentry.Failed {
		return
	}
	c := candidate{isLate: l.TimestampMs > w.Until, route: route, payload: l.Payload, item: item{index: int32(l.Index)}}
	if len(l.IdempotencyKey) > 0 && !w.KeepDuplicates {
		c.key = migratedKey(l.Entry, route)
	}
	byModel, from := w.Reducer != nil && w.Reducer.Entities != nil, len(w.names)
	if entity := l.EntityKey.Value(); byModel || w.wants(entity) {
		if c.err = w.prepare(b, &c); c.err == nil && byModel {
			c.err = w.findEntities(&c)
		} else if !byModel {
			w.names = append(w.names, entity)
		}
	}
	if c.entities = w.names[from:]; len(c.entities) > 0 || c.err != nil || byModel && c.key != (keyset.Hash{}) {
		w.candidates = append(w.candidates, c)
	}
}

// migratedKey knows a repeat by the names that a migration gives it, as it would be known once that is installed.
func migratedKey(e logentry.Entry, route *migrate.Route) keyset.Hash {
	if route.Chain != nil {
		e.ModelType, e.ActionType = logentry.Quote(route.Name.Model), logentry.Quote(route.Name.Action)
	}
	return keyset.OfEntry(&e)
}

// prepare takes an entry through the gate, and copies what applying it needs.
func (w *selector) prepare(b *journal.Block, c *candidate) (err error) {
	l, route := &b.Line, c.route
	switch {
	case route.Status == migrate.Unstamped && w.RefuseUnstamped:
		return evolve.Block(errUnstamped, &l.Entry)
	case route.Err != nil:
		return evolve.Block(route.Err, &l.Entry)
	case route.Chain == nil && (w.Reducer != nil || !route.Unchecked) && !b.Decoder.PayloadIsJSON():
		return exit.Damage.New("the payload is not JSON, so it cannot be replayed")
	}
	if c.item.isLine = true; w.Reducer != nil {
		fn, known := w.actions[route]
		if !known {
			fn = w.Reducer.Actions[route.Name.Action]
			w.actions[route] = fn
		}
		c.item.action = fn
		c.item.isLine = fn == nil || fn.NumParams() > 2 || w.Reducer.Entities != nil || w.CheckResults || w.Trace != nil
	}
	data := w.data
	switch {
	case c.item.isLine:
		data, err = w.gate.AppendLine(data, route, l.Text, &l.Entry)
		data = append(data, '\n')
	case route.Chain == nil:
		data = l.Payload.AppendValue(data)
	default:
		var payload []byte
		payload, err = w.gate.Payload(route, &l.Entry)
		data = append(data, payload...)
	}
	if err != nil {
		return evolve.Block(err, &l.Entry)
	}
	c.item.from, c.item.to, w.data = int32(len(w.data)), int32(len(data)), data
	return nil
}

func (w *selector) findEntities(c *candidate) error {
	var e logentry.Entry
	if err := w.decoder.Decode(w.data[c.item.from:c.item.to], &e); err != nil {
		return err
	}
	fn, from := w.Reducer.Entities, len(w.names)
	result, err := w.thread.Call(fn, w.thread.Entry(&e, w.thread.Value(jsonpath.Root(e.Payload.Value())), e.EntityKey.String()))
	if err != nil || result == starlark.None {
		return modelFault(err)
	}
	list, ok := result.(starlark.Iterable)
	if !ok {
		list = starlark.Tuple{result}
	}
	for value := range starlark.Elements(list) {
		name, ok := starlark.AsString(value)
		if n, isInt := value.(starlark.Int); isInt {
			name = n.String()
		} else if !ok {
			return modelFault(script.Errorf(fn, "entities must return strings or integers, not a %s", value.Type()))
		}
		if w.wants([]byte(name)) && !slices.ContainsFunc(w.names[from:], func(other []byte) bool { return string(other) == name }) {
			w.names = append(w.names, []byte(name))
		}
	}
	return nil
}

func modelFault(err error) error {
	if err == nil {
		return nil
	}
	return exit.Config.New("the model failed at %w", err)
}

// take judges a selector's candidates, in their turn.
func (s *selection) take(w *selector) error {
	at := w.block.Position(0, 0)
	s.ofModel, s.batches = s.ofModel+w.seen, s.batches+1
	b := &batch{data: w.data, items: make([]item, 0, len(w.names)), path: at.Path, line: at.Line, order: s.batches}
	for i := range w.candidates {
		c := &w.candidates[i]
		if err := s.admit(c, b); err != nil {
			return fmt.Errorf("%s: %w", b.position(&c.item), err)
		}
	}
	return s.deliver(b)
}

// admit adds an item for each entity that a candidate is applied to.
func (s *selection) admit(c *candidate, b *batch) error {
	if c.key != (keyset.Hash{}) && !s.keys.Add(c.key) {
		return nil
	}
	applies := len(c.entities) == 0 && c.err != nil && !c.isLate
	for _, name := range c.entities {
		id := s.entities.ID(0, name)
		if int(id) == len(s.stopped) {
			s.stopped = append(s.stopped, false)
		}
		if s.stopped[id] = s.stopped[id] || c.isLate; !s.stopped[id] {
			c.item.entity, applies = id, true
			b.items = append(b.items, c.item)
		}
	}
	switch {
	case !applies:
		return nil
	case c.err != nil:
		return c.err
	case s.Reducer != nil && c.item.action == nil:
		return &rulefile.Error{File: s.Reducer.Path, Cause: fmt.Sprintf("unknown action: the model has no function for %s", c.route.Name)}
	case s.Rules.Catalog != nil || c.route.Stamp == "":
		return nil
	}
	return s.checkOneStamp(c)
}

// checkOneStamp stands in for a catalog: of two shapes of one action, a model can be right for only one.
func (s *selection) checkOneStamp(c *candidate) error {
	first, known := s.stamps[c.route.Name.Action]
	switch {
	case !known:
		s.stamps[c.route.Name.Action] = stamped{c.route.Stamp, slices.Clone(c.payload.Value())}
	case first.stamp != c.route.Stamp:
		gate := s.Rules.Gate()
		mismatch := &migrate.MismatchError{
			Name: c.route.Name,
			Have: migrate.Version{Stamp: first.stamp, Shape: gate.Shape(first.stamp)},
			Want: migrate.Version{Stamp: c.route.Stamp, Shape: gate.Shape(c.route.Stamp)},
		}
		return &evolve.Blocked{Err: mismatch, Payloads: [][]byte{first.payload, slices.Clone(c.payload.Value())}}
	}
	return nil
}
