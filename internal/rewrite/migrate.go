package rewrite

import (
	"context"

	"jrnl/internal/copier"
	"jrnl/internal/evolve"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
)

// A Migration says what a migration of a journal did.
type Migration struct {
	*Copy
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
func Migrate(ctx context.Context, job Job, withActive bool, rules evolve.Rules) (_ *Migration, err error) {
	record := journal.Rewrite{Operation: "migrate", RulesSHA256: rules.Set.SHA256, WithActive: withActive}
	r, err := job.begin(ctx, record, journal.StopAlways)
	if err != nil {
		return nil, err
	}
	defer r.end()
	total, uses := &Migration{Migrations: []*Use{}}, map[*migrate.Migration]*Use{}
	for _, m := range rules.Set.Migrations {
		uses[m] = &Use{Name: m.Name, From: m.From.String(), To: m.To.String()}
		total.Migrations = append(total.Migrations, uses[m])
	}
	newMigrator := func() *migrator {
		return &migrator{gate: rules.Gate(), counts: map[*migrate.Route]*Use{}, withExamples: job.DryRun}
	}
	for m, err := range editAll(r, newMigrator) {
		if err != nil {
			return nil, (&evolve.ShapeFinder{Journals: journal.Selection{job.View}}).Explain(ctx, err)
		}
		r.record.ShiftsKeys = r.record.ShiftsKeys || m.hasRenamed
		m.addTo(total, uses)
	}
	total.Copy, err = r.finish()
	return total, err
}

type migrator struct {
	gate         *migrate.Gate
	withExamples bool

	line                  []byte
	counts                map[*migrate.Route]*Use
	order                 []*migrate.Route
	failedKept, unstamped int64
	hasRenamed            bool
}

func (m *migrator) Line(b *journal.Block, out *copier.Output) error {
	l := &b.Line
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
		m.hasRenamed = m.hasRenamed || route.Name != fingerprint.Name{Model: e.ModelType.String(), Action: e.ActionType.String()}
		if m.counts[route], m.order = use, append(m.order, route); m.withExamples {
			after, _ := m.gate.Payload(route, e) // it has just worked
			use.Before, use.After = e.Payload.String(), string(after)
		}
	}
	use.Entries++
}

// addTo moves the counts of a block to the total.
func (m *migrator) addTo(total *Migration, uses map[*migrate.Migration]*Use) {
	for _, route := range m.order {
		count := m.counts[route]
		total.Migrated += count.Entries
		for _, migration := range route.Chain {
			use := uses[migration]
			if use.Entries == 0 {
				use.Before, use.After = count.Before, count.After
			}
			use.Entries += count.Entries
		}
	}
	total.FailedKept, total.Unstamped = total.FailedKept+m.failedKept, total.Unstamped+m.unstamped
	m.order, m.failedKept, m.unstamped = m.order[:0], 0, 0
	clear(m.counts)
}
