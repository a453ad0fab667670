package evolve

import (
	"slices"

	"jrnl/pkg/fingerprint"
	"jrnl/pkg/migrate"
)

// A Diff says how old versions of actions stand to a catalog.
type Diff struct {
	Verdict fingerprint.Verdict `json:"verdict"`

	// OK is set if the new build can replay all that was old.
	OK bool `json:"ok"`

	Actions []ActionDiff `json:"actions"` // those that differ
}

// An ActionDiff is one old version of an action, and the new one.
type ActionDiff struct {
	fingerprint.Name
	From    string               `json:"from,omitempty"`
	To      string               `json:"to,omitempty"`
	Status  string               `json:"status"` // added, removed or changed
	Verdict fingerprint.Verdict  `json:"verdict"`
	Changes []fingerprint.Change `json:"changes"`

	// Migrated is set if the migrations lead from the old version to a new one.
	Migrated bool `json:"migrated"`

	// Guessed is set if the old shape is not confirmed by its stamp.
	Guessed bool `json:"guessed,omitempty"`

	// The two ends of the migration that is still needed.
	gapName    fingerprint.Name
	gap, goal  migrate.Version
	gapChanges []fingerprint.Change
}

// SchemasOf returns a catalog's actions as if they had been found in a journal.
func SchemasOf(c fingerprint.Catalog) (schemas []*Schema) {
	for _, name := range c.Names() {
		schemas = append(schemas, &Schema{Name: name, Fingerprint: c[name].Stamp, Shape: c[name].Shape, Confirmed: true, Entries: 1})
	}
	return schemas
}

// CatalogOf returns the catalog of each action's newest stamp.
func CatalogOf(schemas []*Schema) fingerprint.Catalog {
	c := fingerprint.Catalog{}
	for _, s := range Newest(schemas) {
		action := fingerprint.Action{Stamp: s.Fingerprint}
		if s.Confirmed {
			action.Shape = s.Shape
		}
		c[s.Name] = action
	}
	return c
}

// Compare compares old schemas with the catalog of rules.
func Compare(old []*Schema, rules Rules) *Diff {
	d := &Diff{Verdict: fingerprint.Identical, OK: true, Actions: []ActionDiff{}}
	gate, seen := rules.Gate(), map[fingerprint.Name]bool{}
	for _, s := range old {
		route := gate.RouteOf(s.Name, s.Fingerprint)
		seen[s.Name], seen[route.Name] = true, true
		if s.Entries == s.Failed || route.Chain == nil && route.Err == nil { // a failed entry is never replayed
			continue
		}
		goal, known := rules.Catalog[route.Name]
		a := ActionDiff{Name: s.Name, From: s.Fingerprint, To: goal.Stamp, Status: "changed", Verdict: fingerprint.Breaking, Changes: []fingerprint.Change{}}
		a.Migrated, a.Guessed = route.Err == nil, !s.Confirmed
		a.gapName, a.gap, a.goal = route.Name, migrate.Version{Stamp: route.Stamp, Shape: gate.Shape(route.Stamp)}, migrate.Version{Stamp: goal.Stamp, Shape: goal.Shape}
		if !known {
			a.Status = "removed"
		} else if s.Shape != nil && goal.Shape != nil {
			if a.Changes = append(a.Changes, fingerprint.Compare(s.Shape, goal.Shape)...); s.Confirmed && route.Name == s.Name {
				a.Verdict = fingerprint.Judge(a.Changes)
			}
		}
		if a.gapChanges = a.Changes; route.Chain == nil && s.Confirmed {
			a.gap.Shape = s.Shape
		} else if a.gap.Shape != nil && goal.Shape != nil {
			a.gapChanges = fingerprint.Compare(a.gap.Shape, goal.Shape)
		}
		d.add(a)
	}
	for _, name := range rules.Catalog.Names() {
		if !seen[name] {
			d.add(ActionDiff{Name: name, To: rules.Catalog[name].Stamp, Status: "added", Verdict: fingerprint.Additive, Changes: []fingerprint.Change{}})
		}
	}
	return d
}

// Blocks reports whether a keeps old entries from being replayed.
func (a *ActionDiff) Blocks() bool { return a.Status != "added" && !a.Migrated }

func (d *Diff) add(a ActionDiff) {
	order := []fingerprint.Verdict{fingerprint.Identical, fingerprint.Additive, fingerprint.Breaking}
	d.Verdict = order[max(slices.Index(order, d.Verdict), slices.Index(order, a.Verdict))]
	d.OK, d.Actions = d.OK && !a.Blocks(), append(d.Actions, a)
}
