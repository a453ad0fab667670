package evolve

import (
	"jrnl/internal/exit"
	"jrnl/pkg/fingerprint"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
)

// Rules are a catalog and a migration set. Either may be nil.
type Rules struct {
	Catalog fingerprint.Catalog
	Set     *migrate.Set
}

// Gate returns a gate for one goroutine.
func (r Rules) Gate() *migrate.Gate { return &migrate.Gate{Catalog: r.Catalog, Set: r.Set} }

// Migrating returns a matcher that first migrates b.Line in memory, and then asks match.
func (r Rules) Migrating(match journal.Matcher) journal.Matcher {
	gate := r.Gate()
	var decoder logentry.Decoder
	return func(b *journal.Block) (bool, error) {
		l := &b.Line
		route := gate.Route(&l.Entry)
		if route.Err != nil {
			return false, route.Err
		}
		if route.Chain == nil {
			return match(b)
		}
		// A new slice each time, since views into it must last until the block is yielded.
		line, err := gate.AppendLine(make([]byte, 0, len(l.Text)+64), route, l.Text, &l.Entry)
		if err == nil {
			l.Text, err = line, decoder.Decode(line, &l.Entry)
		}
		if err != nil && l.Outcome == logentry.Succeeded {
			return false, exit.Mismatch.New("%w", err).WithHint("%s", Hint(err))
		}
		return match(b)
	}
}

// Stamper returns a function, for one goroutine, that stamps an unstamped entry
// whose payload fits the catalog's shape, and refuses one that the build could not replay.
func (r Rules) Stamper() func(*logentry.Entry) error {
	gate := r.Gate()
	var decoder logentry.Decoder
	return func(e *logentry.Entry) error {
		if r.Catalog == nil || e.Outcome == logentry.Failed {
			return nil
		}
		route := gate.Route(e)
		action := r.Catalog[route.Name]
		if route.Err != nil {
			return exit.Mismatch.New("%w", route.Err)
		}
		if route.Status != migrate.Unstamped {
			return nil
		}
		switch payload := e.Payload.Value(); {
		case action.Shape == nil:
			return exit.Mismatch.New("the catalog has no shape for %s, so the payload cannot be checked and stamped", route.Name)
		case !decoder.IsJSON(payload):
			return exit.Mismatch.New("the payload is not JSON")
		default:
			if err := action.Shape.Check(payload, fingerprint.Exact); err != nil {
				return exit.Mismatch.New("%s: %w", route.Name, err).WithHint("its shape is %s", action.Shape)
			}
		}
		e.Schema = logentry.Text(action.Stamp)
		return nil
	}
}
