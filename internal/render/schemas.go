package render

import (
	"cmp"
	"maps"
	"slices"

	"jrnl/internal/evolve"
	"jrnl/internal/rewrite"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/migrate"
)

// Schemas lays out an inventory. A shape gets a line of its own, so that it is never cut.
func (p *Page) Schemas(schemas []*evolve.Schema) {
	for i, s := range schemas {
		if i == 0 || schemas[i-1].Name != s.Name {
			p.Gap()
			p.Line(In(&p.Bold, "%s", s.Name))
		}
		cells := []Cell{
			In(&p.Accent, "%-18s", cmp.Or(s.Fingerprint, "unstamped")), Plain("%12s", Count(s.Entries, "entry")),
			In(&p.Faint, " %.10s to %s", p.Time(s.FirstTimestampMs), p.formatTime(s.LastTimestampMs, "2006-01-02 MST")),
		}
		switch s.Status {
		case migrate.Current, migrate.Migrated:
			cells = append(cells, In(&p.Good, " %s", s.Status))
		case migrate.Unstamped:
			cells = append(cells, In(&p.Warn, " %s", s.Status))
		case migrate.Mismatch, migrate.UnknownAction:
			cells = append(cells, In(&p.Bad, " %s", s.Status))
		}
		p.Indented(2, cells...)
		switch {
		case s.Confirmed:
			p.Indented(4, Plain("%s", s.Shape), In(&p.Faint, "confirmed"))
		case s.Shape != nil:
			p.Indented(4, Plain("%s", s.Shape), In(&p.Warn, "a guess"))
		}
	}
	if len(schemas) == 0 {
		p.Line(In(&p.Faint, "no entries"))
	}
}

// Diff lays out how actions have changed.
func (p *Page) Diff(d *evolve.Diff) {
	for _, a := range d.Actions {
		state := In(&p.Bad, "no migration")
		switch {
		case a.Status == "added":
			p.Line(In(&p.Bold, "%s", a.Name), In(&p.Good, "is new"))
			continue
		case a.Migrated:
			state = In(&p.Good, "migrated")
		}
		p.Line(In(&p.Bold, "%s", a.Name), Plain("%s → %s", cmp.Or(a.From, "unstamped"), cmp.Or(a.To, a.Status)), In(&p.Faint, "%s,", a.Verdict), state)
		for _, c := range a.Changes {
			mark := map[fingerprint.ChangeKind]Cell{fingerprint.Added: In(&p.Good, "+"), fingerprint.Removed: In(&p.Bad, "-")}[c.Kind]
			p.Indented(2, cmp.Or(mark, In(&p.Warn, "~")), Plain("%s", c))
		}
		if a.Guessed {
			p.Indented(2, In(&p.Faint, "the old shape is a guess"))
		}
	}
	p.Gap()
	if d.OK {
		p.Line(In(&p.Good, "✓ %s:", d.Verdict), Plain("the new build can replay every old entry"))
		return
	}
	p.Line(In(&p.Bad, "✗ %s:", d.Verdict), Plain("the new build would refuse to replay old entries"))
	p.Line(In(&p.Accent, "hint:"), Plain("--scaffold drafts the migrations; pass them with --migrations"))
}

// Migrated lays out what a migration did.
func (p *Page) Migrated(r *rewrite.Migration, source string) {
	for _, use := range r.Migrations {
		p.Line(In(&p.Bold, "%s", use.Name), In(&p.Faint, "%s → %s", use.From, use.To), Plain("%s", Count(use.Entries, "entry")))
		if use.Before != "" {
			p.Indented(2, In(&p.Bad, "-"), Plain("%.2000s", use.Before))
			p.Indented(2, In(&p.Good, "+"), Plain("%.2000s", use.After))
		}
	}
	p.Gap()
	p.Line(Plain("%s of %s migrated", Number(r.Migrated), Count(r.Entries, "entry")))
	if r.FailedKept > 0 {
		p.Line(In(&p.Warn, "kept as they are:"), Plain("%s that could not be rewritten", Count(r.FailedKept, "failed entry")))
	}
	p.Copy(r.Copy, source)
}

// Redacted lays out what a redaction did.
func (p *Page) Redacted(r *rewrite.Redaction, source string) {
	for _, name := range slices.Sorted(maps.Keys(r.Fields)) {
		count := Plain("%s", Count(r.Fields[name], "value"))
		if r.Fields[name] == 0 {
			count = In(&p.Warn, "not found")
		}
		p.Line(In(&p.Bold, "%s", name), count)
	}
	if r.Whole > 0 {
		p.Line(Plain("%s blanked whole, since they are not JSON", Count(r.Whole, "value")))
	}
	p.Line(Plain("%s of %s redacted", Number(r.Redacted), Count(r.Entries, "entry")))
	p.Copy(r.Copy, source)
	p.Line(In(&p.Warn, "still there:"), Plain("the source keeps the values, until jrnl install and then jrnl install --forget"))
	for _, path := range r.Copies {
		p.Line(In(&p.Warn, "still there:"), Plain("%s may hold them too", path))
	}
}
