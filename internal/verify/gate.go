package verify

import (
	"fmt"

	"jrnl/internal/evolve"
	"jrnl/pkg/journal"
	"jrnl/pkg/migrate"
	"jrnl/pkg/segment"
)

// checkSchema takes an entry that succeeded through the gate.
func (c *checker) checkSchema(l *segment.Line) {
	route := c.gate.Route(&l.Entry)
	switch {
	case route.Status == migrate.Current:
	case route.Status == migrate.UnknownAction:
		c.note(UnknownAction, l).err = route.Err
	case route.Status == migrate.Mismatch:
		n := c.note(SchemaMismatch, l)
		n.err, n.text = route.Err, l.Payload
	case route.Status == migrate.Unstamped && c.gate.Catalog != nil:
		c.note(Unstamped, l).text = l.ActionType
	case route.Chain != nil:
		if _, err := c.gate.Payload(route, &l.Entry); err != nil {
			c.note(MigrationFailed, l).err = err
		}
	}
}

func (v *verifier) judgeSchema(b *journal.Block, n *note) {
	severity := journal.SeverityError
	if n.code == Unstamped && !v.RefuseUnstamped {
		severity = journal.SeverityWarning
	}
	if !v.count(n.code, severity, b.Range.Path) {
		return
	}
	message := fmt.Sprintf("this %s has no stamp, so nothing shows whether its payload has today's shape", n.text)
	if n.err != nil {
		message = v.shapes.Name(v.ctx, n.err, n.text.Value()).Error()
	}
	v.list(n.code, severity, b.Position(n.index, n.start), message, evolve.Hint(n.err))
}
