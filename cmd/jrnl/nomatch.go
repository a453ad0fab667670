package main

import (
	"fmt"

	"jrnl/internal/render"
	"jrnl/pkg/journal"
)

// explainNoMatch says on stderr why the filters matched nothing, as far as a sample shows it.
func (in *input) explainNoMatch(h journal.Selection) {
	// A pipe cannot be read again, and migrations change the names and paths that the filters see.
	if len(in.spec()) == 0 || h.HasStream() || in.rules.Set != nil {
		return
	}
	x := in.filter.Explain(in.ctx, h)
	none := "no entry"
	if !x.IsWhole {
		none = "no entry in a sample of " + render.Number(x.Sampled)
	}
	for _, path := range x.Paths {
		in.Notef("nothing matches: %s has %s", none, path)
	}
	for _, name := range x.Names {
		advice := "; jrnl stats lists them"
		if name.Nearest != "" {
			advice = fmt.Sprintf("; did you mean %q?", name.Nearest)
		}
		in.Notef("nothing matches: %s has the %s %q%s", none, name.Option, name.Value, advice)
	}
	if x.Span == nil {
		return
	}
	first, last := in.Err.Time(x.Span.FirstMs), in.Err.Time(x.Span.LastMs)
	if x.Span.IsExact {
		in.Notef("nothing matches: the entries run from %s to %s", first, last)
	} else {
		in.Notef("nothing matches: the first entry is from %s, and the last from %s", first, last)
	}
}

// explainIfEmpty takes the result of printing h, and returns it.
func (l *listing) explainIfEmpty(h journal.Selection, err error) error {
	if err == nil && !l.hasPrinted {
		l.explainNoMatch(h)
	}
	return err
}
