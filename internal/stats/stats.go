// Package stats sums up a history.
package stats

import (
	"cmp"
	"slices"

	"jrnl/internal/journal"
	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Report sums up the entries that were selected.
type Report struct {
	Entries          int64 `json:"entries"`
	Failed           int64 `json:"failed"`
	Restarts         int64 `json:"restarts"` // times that seq began again at 1
	FirstTimestampMs int64 `json:"firstTimestampMs"`
	LastTimestampMs  int64 `json:"lastTimestampMs"`
	Bytes            int64 `json:"bytes"`
	StoredBytes      int64 `json:"storedBytes"`
	PrunedEntries    int64 `json:"prunedEntries"`
	Entities         int   `json:"entities"`
	Principals       int   `json:"principals"`

	Segments      []Segment   `json:"segments"`
	Models        []Action    `json:"models"`
	Actions       []Action    `json:"actions"`
	TopEntities   []Entity    `json:"topEntities"`
	TopPrincipals []Principal `json:"topPrincipals"`
	Activity      Activity    `json:"activity"`
}

// A Segment is one file.
type Segment struct {
	Path    string `json:"path"`
	Sealed  bool   `json:"sealed"`
	Entries int64  `json:"entries"`
	Bytes   int64  `json:"bytes"`
}

// An Action counts the entries of one action, or of a whole model.
type Action struct {
	Model   string `json:"model"`
	Action  string `json:"action,omitempty"`
	Entries int64  `json:"entries"`
	Failed  int64  `json:"failed"`
}

// An Entity counts the entries of one entity.
type Entity struct {
	Model   string `json:"model"`
	Entity  string `json:"entity"`
	Entries int64  `json:"entries"`
}

// A Principal counts the entries of one principal.
type Principal struct {
	Principal string `json:"principal"`
	Entries   int64  `json:"entries"`
}

// Options say what is counted.
type Options struct {
	Read       journal.Options
	NewMatcher func() journal.Matcher
	Top        int // how many entities and principals to name
	Buckets    int // the most that Activity may have
}

// Run counts a history.
func Run(h journal.History, opts Options) (*Report, error) {
	t := &totals{activity: histogram{limit: int64(max(opts.Buckets, 2))}}
	t.report.Segments = []Segment{}
	err := journal.Read(h.Parts(), opts.Read, func() journal.Worker { return &counter{totals: t, match: opts.NewMatcher()} })
	if err != nil {
		return nil, err
	}
	r := &t.report
	r.StoredBytes, r.Activity = h.Size(), t.activity.result()
	r.FirstTimestampMs, r.LastTimestampMs = t.activity.first, t.activity.last
	for _, j := range h {
		for _, pruned := range j.Pruned() {
			r.PrunedEntries += pruned.Entries
		}
	}
	t.rankActions()
	r.Entities, r.Principals = t.entities.Len(), t.principals.Len()
	r.TopEntities, r.TopPrincipals = []Entity{}, []Principal{}
	for _, id := range top(&t.entities, t.byEntity, opts.Top) {
		model, entity := t.entities.Pair(id)
		r.TopEntities = append(r.TopEntities, Entity{model, entity, t.byEntity[id]})
	}
	for _, id := range top(&t.principals, t.byPrincipal, opts.Top) {
		_, principal := t.principals.Pair(id)
		r.TopPrincipals = append(r.TopPrincipals, Principal{principal, t.byPrincipal[id]})
	}
	return r, nil
}

// totals holds what spans blocks. Only commits touch it.
type totals struct {
	report                        Report
	actions, entities, principals keyset.Names
	byAction, failedByAction      []int64
	byEntity, byPrincipal         []int64
	activity                      histogram
	part                          *journal.Part
	started                       bool // the journal being read has had an entry
}

// A counter collects the entries of one block. Their keys are hashed here, and
// looked up in the commit.
type counter struct {
	*totals
	match journal.Matcher

	actionKeys, entityKeys, principalKeys keyset.Batch
	failed                                []int // indexes into the batches
	times                                 []int64
	restarts                              int64
	firstSeq                              uint64
	hasEntries                            bool
}

func (c *counter) Entry(b *segment.Block) error {
	l := &b.Line
	if !c.hasEntries {
		c.firstSeq, c.hasEntries = l.Seq, true
	} else if l.Seq == 1 {
		c.restarts++
	}
	if ok, err := c.match(b); !ok {
		return err
	}
	if l.Outcome == logentry.Failed {
		c.failed = append(c.failed, len(c.times))
	}
	model := l.ModelType.Value()
	c.actionKeys.Add(model, l.ActionType.Value())
	c.entityKeys.Add(model, l.EntityKey.Value())
	c.principalKeys.Add(nil, l.Principal.Value())
	c.times = append(c.times, l.TimestampMs)
	return nil
}

func (c *counter) Commit(at journal.Place) error {
	r := &c.report
	if c.part != at.Part {
		if c.part != nil && c.part.Journal != at.Part.Journal {
			c.started = false
		}
		c.part, r.Segments = at.Part, append(r.Segments, Segment{Path: at.Part.Path, Sealed: at.Part.Sealed})
	}
	if c.hasEntries {
		if c.firstSeq == 1 && c.started {
			r.Restarts++
		}
		c.started = true
	}
	entries, bytes, s := int64(len(c.times)), int64(len(at.Block.Data)), &r.Segments[len(r.Segments)-1]
	s.Entries, s.Bytes, r.Entries, r.Bytes = s.Entries+entries, s.Bytes+bytes, r.Entries+entries, r.Bytes+bytes
	r.Failed, r.Restarts = r.Failed+int64(len(c.failed)), r.Restarts+c.restarts

	actions := c.actions.IDs(&c.actionKeys)
	c.byAction = count(c.byAction, actions)
	c.failedByAction = append(c.failedByAction, make([]int64, len(c.byAction)-len(c.failedByAction))...)
	for _, i := range c.failed {
		c.failedByAction[actions[i]]++
	}
	c.byEntity = count(c.byEntity, c.entities.IDs(&c.entityKeys))
	c.byPrincipal = count(c.byPrincipal, c.principals.IDs(&c.principalKeys))
	for _, ms := range c.times {
		c.activity.add(ms)
	}
	c.failed, c.times, c.restarts, c.hasEntries = c.failed[:0], c.times[:0], 0, false
	return nil
}

// count relies on new ids coming in order.
func count(counts []int64, ids []int32) []int64 {
	for _, id := range ids {
		if int(id) == len(counts) {
			counts = append(counts, 0)
		}
		counts[id]++
	}
	return counts
}

func (t *totals) rankActions() {
	r := &t.report
	r.Actions, r.Models = []Action{}, []Action{}
	for id, n := range t.byAction {
		model, action := t.actions.Pair(int32(id))
		r.Actions = append(r.Actions, Action{model, action, n, t.failedByAction[id]})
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
}

// top returns the ids of the n highest counts. Ties go by name.
func top(names *keyset.Names, counts []int64, n int) (ids []int32) {
	order := func(a, b int32) int {
		if counts[a] != counts[b] {
			return cmp.Compare(counts[b], counts[a])
		}
		return names.Compare(a, b)
	}
	var cutoff int32 = -1 // no id after it can be among the first n
	for id := range int32(len(counts)) {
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
