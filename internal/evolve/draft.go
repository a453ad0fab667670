package evolve

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"jrnl/pkg/fingerprint"
	"jrnl/pkg/migrate"
)

var plainRE = regexp.MustCompile(`^[A-Za-z_]\w*$`)

// word returns text as a YAML scalar. YAML's escapes include Go's.
func word(text string) string {
	if plainRE.MatchString(text) && !strings.EqualFold(text, "null") {
		return text
	}
	return strconv.Quote(text)
}

// DraftCatalog returns, as YAML, the catalog of each action's newest stamp.
func DraftCatalog(schemas []*Schema) string {
	var out []byte
	newest := Newest(schemas)
	for i, s := range newest {
		if i == 0 || newest[i-1].Model != s.Model {
			out = fmt.Appendf(out, "%s:\n", word(s.Model))
		}
		out = fmt.Appendf(out, "  %s: ", word(s.Action))
		switch {
		case s.Fingerprint == "":
			out = append(out, "{}  # never stamped, so never checked"...)
		case s.Confirmed && s.Shape.Stamps()[0] == s.Fingerprint:
			out = append(out, word(s.Shape.String())...)
		case s.Confirmed:
			out = fmt.Appendf(out, "{shape: %q, fingerprint: %q}", s.Shape, s.Fingerprint)
		case s.Shape != nil:
			out = fmt.Appendf(out, "{fingerprint: %q}  # a guess at its shape: %q", s.Fingerprint, s.Shape)
		default:
			out = fmt.Appendf(out, "{fingerprint: %q}", s.Fingerprint)
		}
		out = append(out, '\n')
	}
	return string(out)
}

// Scaffold returns, as YAML, a migration set for all that blocks replay. Each step
// that needs a decision comes after a line that keeps the set from loading.
func (d *Diff) Scaffold() string {
	var out []byte
	drafted := map[schemaKey]bool{}
	for _, a := range d.Actions {
		if key := (schemaKey{a.gapName, a.gap.Stamp}); a.Blocks() && !drafted[key] {
			out, drafted[key] = a.scaffold(out), true
		}
	}
	if out == nil {
		return "migrations: []\n"
	}
	return fmt.Sprintf("# Settle each %s, correct the step below it if need be, and delete its line.\nmigrations:\n%s", migrate.Undecided, out)
}

func (a *ActionDiff) scaffold(out []byte) []byte {
	version := func(v migrate.Version) string {
		if v.Shape != nil && v.Shape.Stamps()[0] == v.Stamp {
			return word(v.Shape.String())
		}
		return word(v.String())
	}
	out = fmt.Appendf(out, "  - action: %s\n", word(a.gapName.Action))
	if a.gapName.Model != "" {
		out = fmt.Appendf(out, "    model: %s\n", word(a.gapName.Model))
	}
	var steps []string
	ask := func(step, format string, args ...any) {
		if steps = append(steps, fmt.Sprintf("%s: %q", migrate.Undecided, fmt.Sprintf(format, args...))); step != "" {
			steps = append(steps, step)
		}
	}
	to := version(a.goal)
	switch {
	case a.Status == "removed":
		to = version(a.gap)
		ask("", "this action is gone; name its successor with toAction, and give its shape as to")
	case a.gap.Shape == nil || a.goal.Shape == nil:
		ask("", "a shape is not known for certain, so check the steps against the code")
	}
	for _, c := range a.gapChanges {
		path := word(c.Path)
		switch {
		case c.Kind == fingerprint.Renamed:
			ask(fmt.Sprintf("rename: {from: %s, to: %s}", path, word(c.NewPath)), "is %s the same value as %s, in the same unit?", c.NewPath, c.Path)
		case c.Kind == fingerprint.Removed:
			ask("remove: "+path, "may the values of %s be dropped?", c.Path)
		case c.Kind == fingerprint.Added && !c.To.MayBeAbsent():
			ask(fmt.Sprintf("default: {path: %s, value: %s}", path, zero(c.To)), "what was %s in the old entries?", c.Path)
		case c.Kind == fingerprint.Retyped && !widens(c.From, c.To):
			step := fmt.Sprintf("compute: {path: %s, expr: value}", path)
			if kind := conversions[c.To.Unwrap().Kind]; kind != "" {
				step = fmt.Sprintf("convert: {path: %s, to: %s}", path, kind)
			}
			ask(step, "how does %s go from %s to %s?", c.Path, c.From, c.To)
		}
	}
	out = fmt.Appendf(out, "    from: %s\n    to: %s\n", version(a.gap), to)
	if steps != nil {
		out = fmt.Appendf(out, "    steps:\n      - %s\n", strings.Join(steps, "\n      - "))
	}
	return out
}

var conversions = map[fingerprint.Kind]string{
	fingerprint.String: "string", fingerprint.Int: "int", fingerprint.Uint: "int", fingerprint.Float: "float", fingerprint.Bool: "bool",
}

// widens reports whether every value of one shape is, unchanged, a value of the other.
func widens(from, to *fingerprint.Shape) bool {
	if to.Kind == fingerprint.Optional {
		if to = to.Elem; from.Kind == fingerprint.Optional {
			from = from.Elem
		}
	}
	return from.String() == to.String() || from.Size > 0 && from.Size < to.Size && (from.Kind == to.Kind || from.Kind == fingerprint.Uint && to.Kind == fingerprint.Int)
}

func zero(s *fingerprint.Shape) string {
	switch s = s.Unwrap(); {
	case s.Size > 0:
		return "0"
	case s.Kind == fingerprint.Bool:
		return "false"
	case s.Kind == fingerprint.List:
		return "[]"
	case s.Name == "datetime":
		return `"1970-01-01T00:00:00.000Z"`
	case s.Kind == fingerprint.String || s.Kind == fingerprint.Char:
		return `""`
	}
	return "{}"
}
