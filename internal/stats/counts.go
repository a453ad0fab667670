package stats

import (
	"cmp"
	"slices"

	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
)

// A table counts by name.
type table struct {
	keyset.Names
	counts []int64
}

func (t *table) add(group int32, text []byte, n int64) int32 {
	id := t.ID(group, text)
	if int(id) == len(t.counts) {
		t.counts = append(t.counts, 0)
	}
	t.counts[id] += n
	return id
}

// counts are the tables of one worker, or of all. The names of actions and
// entities are in the group of their model.
type counts struct {
	models, actions, failed, entities, principals table

	// Entities may be millions, so a worker only lists those of its block, for the one table.
	waiting []entity
	shared  []int32 // the number that each model has there
}

type entity struct {
	model int32
	key   []byte
}

func (c *counts) add(e *logentry.Entry) {
	model := c.models.add(0, e.ModelType.Value(), 1)
	c.actions.add(model, e.ActionType.Value(), 1)
	c.waiting = append(c.waiting, entity{model, e.EntityKey.Value()})
	c.principals.add(0, e.Principal.Value(), 1)
	if e.Outcome == logentry.Failed {
		c.failed.add(model, e.ActionType.Value(), 1)
	}
}

// settle counts the entities of other's block.
func (c *counts) settle(other *counts) {
	for id := len(other.shared); id < other.models.Len(); id++ {
		other.shared = append(other.shared, c.models.add(0, other.models.AppendText(nil, int32(id)), 0))
	}
	for _, e := range other.waiting {
		c.entities.add(other.shared[e.model], e.key, 1)
	}
	other.waiting = other.waiting[:0]
}

// drain moves all of other's counts to c.
func (c *counts) drain(other *counts) {
	var text []byte
	move := func(to, from *table, groups []int32) (ids []int32) {
		for id, n := range from.counts {
			text = from.AppendText(text[:0], int32(id))
			ids = append(ids, to.add(groups[from.Group(int32(id))], text, n))
		}
		from.Reset()
		from.counts = from.counts[:0]
		return ids
	}
	models := move(&c.models, &other.models, []int32{0})
	move(&c.actions, &other.actions, models)
	move(&c.entities, &other.entities, models)
	move(&c.failed, &other.failed, models)
	other.shared = other.shared[:0]
	move(&c.principals, &other.principals, []int32{0})
}

// fill puts the counts into a report, with the n busiest entities and principals.
func (c *counts) fill(r *Report, n int) {
	r.Actions, r.Models, r.TopEntities, r.TopPrincipals = []Action{}, []Action{}, []Entity{}, []Principal{}
	for id, entries := range c.actions.counts {
		model, action := c.actions.Group(int32(id)), c.actions.Text(int32(id))
		failed := c.failed.counts[c.failed.add(model, []byte(action), 0)]
		r.Actions = append(r.Actions, Action{c.models.Text(model), action, entries, failed})
		r.Failed += failed
	}
	slices.SortFunc(r.Actions, func(a, b Action) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(b.Entries, a.Entries), cmp.Compare(a.Action, b.Action))
	})
	for i, a := range r.Actions {
		if i == 0 || r.Actions[i-1].Model != a.Model {
			r.Models = append(r.Models, Action{Model: a.Model})
		}
		m := &r.Models[len(r.Models)-1]
		m.Entries, m.Failed = m.Entries+a.Entries, m.Failed+a.Failed
	}
	r.Entities, r.Principals = c.entities.Len(), c.principals.Len()
	for _, id := range c.top(&c.entities, n) {
		r.TopEntities = append(r.TopEntities, Entity{c.models.Text(c.entities.Group(id)), c.entities.Text(id), c.entities.counts[id]})
	}
	for _, id := range c.top(&c.principals, n) {
		r.TopPrincipals = append(r.TopPrincipals, Principal{c.principals.Text(id), c.principals.counts[id]})
	}
}

// top returns the ids of the n highest counts. Ties go by name, and then by model.
func (c *counts) top(t *table, n int) (ids []int32) {
	order := func(a, b int32) int {
		if t.counts[a] != t.counts[b] {
			return cmp.Compare(t.counts[b], t.counts[a])
		}
		return cmp.Or(cmp.Compare(t.Text(a), t.Text(b)), cmp.Compare(c.models.Text(t.Group(a)), c.models.Text(t.Group(b))))
	}
	var cutoff int32 = -1 // no id after it can be among the first n
	for id := range int32(len(t.counts)) {
		if cutoff >= 0 && order(id, cutoff) > 0 {
			continue
		}
		if ids = append(ids, id); len(ids)/2 > n {
			slices.SortFunc(ids, order)
			ids, cutoff = ids[:n], ids[n]
		}
	}
	slices.SortFunc(ids, order)
	return ids[:min(n, len(ids))]
}
