// Package rewrite has the edits that the one rewrite can make to entries: migrate,
// redact and compact.
package rewrite

import (
	"jrnl/internal/evolve"
	"jrnl/internal/journal"
	"jrnl/internal/keep"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
	"jrnl/pkg/segment"
)

// A Migration says what a migration of a journal did.
type Migration struct {
	*keep.Copy
	Migrated   int64  `json:"migrated"`
	FailedKept int64  `json:"failedKept"` // Failed entries that could not be rewritten, and are copied as they are
	Unstamped  int64  `json:"unstamped"`
	Migrations []*Use `json:"migrations"`
}

// A Use counts the entries that went through one migration.
type Use struct {
	fingerprint.Name
	From    string `json:"from"`
	To      string `json:"to"`
	Entries int64  `json:"entries"`

	// In a dry run, the payload of the first such entry, and what its chain makes of it.
	Before string `json:"before,omitempty"`
	After  string `json:"after,omitempty"`
}

// Migrate writes a migrated copy of a journal.
func Migrate(k *keep.Keeper, j *journal.Journal, to keep.Target, withActive bool, rules evolve.Rules) (*Migration, error) {
	r, uses := &Migration{Migrations: []*Use{}}, map[*migrate.Migration]*Use{}
	for _, m := range rules.Set.Migrations {
		uses[m] = &Use{Name: m.Name, From: m.From.String(), To: m.To.String()}
		r.Migrations = append(r.Migrations, uses[m])
	}
	var err error
	r.Copy, err = k.Rewrite(j, to, keep.Edit{Operation: "migrate", Rules: rules.Set.SHA256, WithActive: withActive, NewEditor: func() keep.Editor {
		return &migrator{gate: rules.Gate(), total: r, uses: uses, counts: map[*migrate.Route]*Use{}, withExamples: k.DryRun}
	}})
	if err != nil {
		return nil, (&evolve.Namer{History: journal.History{j}, Read: k.Read}).Explain(err)
	}
	return r, nil
}

type migrator struct {
	gate         *migrate.Gate
	total        *Migration
	uses         map[*migrate.Migration]*Use
	withExamples bool

	line                  []byte
	counts                map[*migrate.Route]*Use
	order                 []*migrate.Route
	failedKept, unstamped int64
}

func (m *migrator) Line(b *segment.Block, out *keep.Output) error {
	l := &b.Line
	if l.Damage != nil {
		return nil //nolint:nilerr // a blank line, which is copied
	}
	route := m.gate.Route(&l.Entry)
	if route.Status == migrate.Unstamped {
		m.unstamped++
	}
	err := route.Err
	if route.Chain != nil && (err == nil || l.Outcome == logentry.Failed) {
		var line []byte
		if line, err = m.gate.AppendLine(m.line[:0], route, l.Text, &l.Entry); err == nil {
			m.line = line
			out.Replace(line)
			m.count(route, &l.Entry)
		}
	}
	if err != nil && l.Outcome == logentry.Succeeded {
		return evolve.Block(err, &l.Entry)
	} else if err != nil {
		m.failedKept++
	}
	return nil
}

func (m *migrator) count(route *migrate.Route, e *logentry.Entry) {
	use := m.counts[route]
	if use == nil {
		use = new(Use)
		if m.counts[route], m.order = use, append(m.order, route); m.withExamples {
			after, _ := m.gate.Payload(route, e) // it has just worked
			use.Before, use.After = e.Payload.String(), string(after)
		}
	}
	use.Entries++
}

func (m *migrator) Commit(journal.Place) error {
	for _, route := range m.order {
		count := m.counts[route]
		m.total.Migrated += count.Entries
		for _, migration := range route.Chain {
			use := m.uses[migration]
			if use.Entries == 0 {
				use.Before, use.After = count.Before, count.After
			}
			use.Entries += count.Entries
		}
	}
	m.total.FailedKept, m.total.Unstamped = m.total.FailedKept+m.failedKept, m.total.Unstamped+m.unstamped
	m.order, m.failedKept, m.unstamped = m.order[:0], 0, 0
	clear(m.counts)
	return nil
}
