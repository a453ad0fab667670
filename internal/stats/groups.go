package stats

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"slices"

	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
)

// A Grouping says how entries are grouped, and what is added up.
type Grouping struct {
	By    []filter.Field
	Sum   *filter.Field // nil for none
	Every Interval
	Top   int // how many groups to keep, of each interval; AllGroups for no limit

	NewMatcher func() journal.Matcher
}

// AllGroups is the Top that leaves out no group.
const AllGroups = -1

// A GroupReport has the groups of the entries that were selected.
type GroupReport struct {
	Entries    int64   `json:"entries"`
	Failed     int64   `json:"failed"`
	GroupCount int     `json:"groupCount"` // with those that Top left out
	NotNumbers int64   `json:"notNumbers"` // values that the sums leave out, other than null
	Groups     []Group `json:"groups"`

	Absent []filter.Field `json:"-"` // the paths that none of the entries has
}

// A Group is the entries that have the same values, in the same interval.
type Group struct {
	Key     []json.RawMessage `json:"key"`
	StartMs *Start            `json:"startMs,omitempty"`
	Entries int64             `json:"entries"`
	Failed  int64             `json:"failed"`
	Sum     *Sum              `json:"sum,omitempty"`
}

// A Start is the timestamp at which an interval begins.
type Start int64

// IsKnown is false for the group of the entries that have no time.
func (s Start) IsKnown() bool { return s != noTime }

// MarshalJSON writes null for a start that is not known.
func (s Start) MarshalJSON() ([]byte, error) {
	if !s.IsKnown() {
		return []byte("null"), nil
	}
	return json.Marshal(int64(s))
}

// Run groups the entries of a plan. The result does not depend on the number of workers.
func (g Grouping) Run(ctx context.Context, plan journal.Plan) (*GroupReport, error) {
	paths, err := g.splitPaths()
	if err != nil {
		return nil, err
	}
	var all groupTable
	var workers []*grouper
	newWorker := func() func(*journal.Block) *grouper {
		w := newGrouper(&g, paths)
		workers = append(workers, w)
		return w.count
	}
	for w, err := range journal.Scan(ctx, plan, newWorker) {
		if err != nil {
			return nil, err
		}
		if w.err == nil && w.table.Len() > maxOwnNames {
			w.err = all.drain(&w.table)
		}
		if w.err != nil {
			return nil, g.cannotSum(w.err)
		}
	}
	r := &GroupReport{}
	for _, w := range workers {
		if err := all.drain(&w.table); err != nil {
			return nil, g.cannotSum(err)
		}
		r.Entries, r.Failed = r.Entries+w.total.entries, r.Failed+w.total.failed
		r.NotNumbers += w.notNumbers
	}
	for i := range all.cells {
		if err := all.cells[i].sum.settle(); err != nil {
			return nil, g.cannotSum(err)
		}
	}
	for i, f := range g.fields() {
		if !slices.ContainsFunc(workers, func(w *grouper) bool { return w.found[i] }) {
			r.Absent = append(r.Absent, f)
		}
	}
	r.GroupCount, r.Groups = all.Len(), g.list(&all)
	return r, nil
}

// fields returns the paths of the key, and then that of the sum.
func (g Grouping) fields() []filter.Field {
	if g.Sum == nil {
		return g.By
	}
	return append(slices.Clip(g.By), *g.Sum)
}

func (g Grouping) cannotSum(err error) error {
	return exit.Refused.New("%s cannot be summed exactly: %w", g.Sum.Name, err).
		WithHint("leave those entries out with --where")
}

// A groupTable has a cell for each group. A group's name is the start of its interval, if
// time is divided, and then its values as JSON, each followed by a zero byte.
type groupTable struct {
	keyset.Names
	cells []cell
}

type cell struct {
	tally
	sum       Sum
	lastEntry int64 // the number of the entry that its worker last counted here
}

// id returns the index of a group's cell.
func (t *groupTable) id(name []byte) int32 {
	id := t.ID(0, name)
	if int(id) == len(t.cells) {
		t.cells = append(t.cells, cell{})
	}
	return id
}

// cell returns a pointer that lasts until the next group is added.
func (t *groupTable) cell(name []byte) *cell {
	id := t.id(name)
	return &t.cells[id]
}

// drain moves all of other's groups to t.
func (t *groupTable) drain(other *groupTable) error {
	var name []byte
	for id := range other.cells {
		name = other.AppendText(name[:0], int32(id))
		from, to := &other.cells[id], t.cell(name)
		to.tally = to.plus(from.tally)
		if err := to.sum.merge(&from.sum); err != nil {
			return err
		}
	}
	other.Reset()
	other.cells = other.cells[:0]
	return nil
}

// A ranked is a group while it is sorted.
type ranked struct {
	start Start
	key   []byte
	cell  *cell
}

// compare orders by time, then largest first, and then by the bytes of the key.
func (a ranked) compare(b ranked) int {
	if a.start != b.start {
		return cmp.Compare(a.start, b.start)
	}
	if order := cmp.Or(b.cell.sum.compare(&a.cell.sum), cmp.Compare(b.cell.entries, a.cell.entries)); order != 0 {
		return order
	}
	return bytes.Compare(a.key, b.key)
}

// list returns the groups in order, without those past Top.
func (g Grouping) list(t *groupTable) []Group {
	var all []ranked
	var names []byte
	var cutoff *ranked // no group after it can be among the first Top
	for id := range t.cells {
		at := len(names)
		names = t.AppendText(names, int32(id))
		r := ranked{key: names[at:], cell: &t.cells[id]}
		if !g.Every.IsZero() {
			r.start, r.key = Start(binary.LittleEndian.Uint64(r.key)), r.key[8:]
		}
		if cutoff != nil && r.compare(*cutoff) > 0 {
			names = names[:at]
			continue
		}
		all = append(all, r)
		if g.Every.IsZero() && g.Top != AllGroups && len(all)/2 > g.Top {
			slices.SortFunc(all, ranked.compare)
			all, cutoff = all[:g.Top], new(all[g.Top])
		}
	}
	slices.SortFunc(all, ranked.compare)
	groups, first := []Group{}, 0 // first is the largest group of the interval
	for i, r := range all {
		if r.start != all[first].start {
			first = i
		}
		if g.Top == AllGroups || i-first < g.Top {
			groups = append(groups, g.group(r))
		}
	}
	return groups
}

func (g Grouping) group(r ranked) Group {
	group := Group{Key: make([]json.RawMessage, len(g.By)), Entries: r.cell.entries, Failed: r.cell.failed}
	rest := bytes.ToValidUTF8(r.key, []byte("\uFFFD"))
	for i := range group.Key {
		group.Key[i], rest, _ = bytes.Cut(rest, []byte{0})
	}
	if !g.Every.IsZero() {
		group.StartMs = new(r.start)
	}
	if g.Sum != nil {
		group.Sum = &r.cell.sum
	}
	return group
}
