package replay

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"go.starlark.net/starlark"

	"jrnl/internal/jsonpath"
	"jrnl/internal/script"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A State is what became of one entity.
type State struct {
	Model   string          `json:"model"`
	Entity  string          `json:"entity"`
	Entries int64           `json:"entries"` // that were applied
	State   json.RawMessage `json:"state"`
}

// An Outcome is the result of a reduction.
type Outcome struct {
	States []State // by entity

	// With CheckResults: how many results were compared, and each entity's first
	// that differs, in the order of the history.
	Checked     int64
	Divergences []Divergence
}

// Reduce rebuilds each entity's state. Entities are shared out among the cores.
func Reduce(ctx context.Context, sel journal.Selection, opts Options) (*Outcome, error) {
	shards := make([]*shard, cmp.Or(opts.Read.Workers, runtime.GOMAXPROCS(0)))
	if opts.Trace != nil {
		shards = shards[:1] // which keeps the steps in order
	}
	var running sync.WaitGroup
	var failed atomic.Bool
	var s selection
	for i := range shards {
		shards[i] = &shard{Options: &opts, thread: opts.NewThread(), index: int32(i), of: int32(len(shards)), failed: &failed, jobs: make(chan job, 8)}
		running.Go(shards[i].run)
	}
	named := 0
	// After the model has failed the reading goes on, since a mismatch would be the real cause.
	err := run(ctx, sel, &opts, func(b *batch) error {
		j := job{batch: b}
		for ; named < s.entities.Len(); named++ {
			j.newEntities = append(j.newEntities, s.entities.Text(int32(named)))
		}
		for i := 0; i < len(shards) && (i > 0 || !failed.Load()); i++ {
			shards[i].jobs <- j
		}
		return nil
	}, &s)
	for _, sh := range shards {
		close(sh.jobs)
	}
	running.Wait()
	first := slices.MinFunc(shards, func(a, b *shard) int { return slices.Compare(a.errAt(), b.errAt()) })
	if err := cmp.Or(err, first.err); err != nil {
		return nil, err
	}
	out := new(Outcome)
	for _, sh := range shards {
		out.States, out.Divergences, out.Checked = append(out.States, sh.states...), append(out.Divergences, sh.divergences...), out.Checked+sh.checked
	}
	slices.SortFunc(out.States, func(a, b State) int { return cmp.Compare(a.Entity, b.Entity) })
	slices.SortFunc(out.Divergences, func(a, b Divergence) int {
		return cmp.Or(slices.Compare(a.order, b.order), cmp.Compare(a.Entity, b.Entity))
	})
	return out, nil
}

// A job goes to every shard, and each takes its own entities from it.
type job struct {
	*batch
	newEntities []string // those first met in this batch, in the order of their numbers
}

type entity struct {
	name     string
	state    starlark.Value // nil until it has an entry
	applied  int64
	diverged bool
	held     []*batch // the last Undo actions, one in each
}

type shard struct {
	*Options
	thread    *script.Thread
	index, of int32
	failed    *atomic.Bool
	jobs      chan job

	named    int32
	entities []entity
	decoder  logentry.Decoder
	entry    logentry.Entry

	at          []int64 // the batch and line of the item at hand
	err         error
	states      []State
	checked     int64
	divergences []Divergence
}

func (s *shard) errAt() []int64 {
	if s.err == nil {
		return []int64{1 << 62}
	}
	return s.at
}

func (s *shard) run() {
	for j := range s.jobs {
		for _, name := range j.newEntities {
			if s.named++; (s.named-1)%s.of == s.index {
				s.entities = append(s.entities, entity{name: name})
			}
		}
		for i := 0; i < len(j.items) && s.err == nil; i++ {
			if it := &j.items[i]; it.entity%s.of == s.index {
				if s.err = s.take(&s.entities[it.entity/s.of], j.batch, it); s.err != nil {
					s.at = []int64{j.order, int64(i)}
					s.failed.Store(true)
				}
			}
		}
	}
	for i := 0; i < len(s.entities) && s.err == nil; i++ {
		if e := &s.entities[i]; e.state != nil {
			state, err := s.stateOf(e)
			s.states, s.err = append(s.states, State{s.Model, e.name, e.applied, state}), err
			s.at, e.state = []int64{1 << 61, int64(i)*int64(s.of) + int64(s.index)}, nil
		}
	}
}

func (s *shard) stateOf(e *entity) ([]byte, error) {
	state, err := script.AppendJSON(nil, e.state)
	if err != nil {
		return nil, modelFault(fmt.Errorf("%s: the state of %q: %w", s.Reducer.Path, e.name, err))
	}
	return state, nil
}

func (s *shard) take(e *entity, b *batch, it *item) (err error) {
	if e.state == nil {
		if e.state = new(starlark.Dict); s.Reducer.Init != nil {
			args := []starlark.Value{starlark.String(e.name)}
			if e.state, err = s.thread.Call(s.Reducer.Init, args[:min(1, s.Reducer.Init.NumParams())]...); err != nil {
				return fmt.Errorf("%s: %w", b.position(it), modelFault(err))
			}
			if kind := e.state.Type(); kind != "dict" && kind != "list" && kind != "set" {
				return modelFault(script.Errorf(s.Reducer.Init, "init must return a dict, a list or a set, for the actions to change in place, and not a %s", kind))
			}
		}
	}
	if s.Undo > 0 {
		// An action is applied only once enough later ones have come.
		held := &batch{data: bytes.Clone(b.data[it.from:it.to]), items: []item{*it}, path: b.path, line: b.line, order: b.order}
		held.items[0].from, held.items[0].to = 0, it.to-it.from
		if e.held = append(e.held, held); len(e.held) <= s.Undo {
			return nil
		}
		b, it, e.held = e.held[0], &e.held[0].items[0], e.held[1:]
	}
	if err := s.apply(e, b, it); err != nil {
		return fmt.Errorf("%s: %w", b.position(it), err)
	}
	return nil
}

func (s *shard) apply(e *entity, b *batch, it *item) (err error) {
	payload := b.data[it.from:it.to]
	if it.isLine {
		if err := s.decoder.Decode(payload, &s.entry); err != nil {
			return err
		}
		payload = s.entry.Payload.Value()
	}
	args := []starlark.Value{e.state, s.thread.Value(jsonpath.Root(payload)), nil}
	if it.action.NumParams() > 2 {
		args[2] = s.thread.Entry(&s.entry, args[1], e.name)
	}
	var before []byte
	if s.Trace != nil {
		if before, err = s.stateOf(e); err != nil {
			return err
		}
	}
	result, err := s.thread.Call(it.action, args[:min(max(it.action.NumParams(), 2), 3)]...)
	if err != nil {
		return modelFault(err)
	}
	if e.applied++; s.CheckResults && !e.diverged {
		if cause := s.compare(result); cause != "" {
			e.diverged = true
			s.divergences = append(s.divergences, Divergence{b.position(it), e.name, s.entry.ActionType.String(), cause, []int64{b.order, int64(it.index)}})
		}
	}
	if s.Trace != nil {
		return s.trace(e, b.position(it), before)
	}
	return nil
}
