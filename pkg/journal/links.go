package journal

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"jrnl/internal/shell"
)

// followLinks puts the target's journal in place of each whose active file is a link.
func (sel Selection) followLinks(ctx context.Context) (followed Selection, _ error) {
	if !slices.ContainsFunc(sel, (*View).hasLinkedActive) {
		return sel, nil
	}
	places := map[[2]string]int{} // by directory and name, since a journal may be found by several paths
	for _, v := range sel {
		v, err := v.followLink(ctx)
		if err != nil {
			return nil, err
		}
		key := [2]string{resolve(v.Dir), v.Name}
		switch i, seen := places[key]; {
		case !seen:
			places[key], followed = len(followed), append(followed, v)
		case followed[i].Partial && !v.Partial, v.Link == "" && !v.Partial:
			followed[i] = v
		case followed[i].Partial && !followed[i].Segments[0].is(v.Segments[0].info):
			followed = append(followed, v)
		}
	}
	return followed, nil
}

func (v *View) hasLinkedActive() bool { return v.ActiveSegment() != nil && v.ActiveSegment().isLink }

func (v *View) followLink(ctx context.Context) (*View, error) {
	if !v.hasLinkedActive() {
		return v, nil
	}
	path, err := filepath.EvalSymlinks(v.Active)
	if err != nil {
		return nil, err
	}
	if resolve(filepath.Dir(path)) == resolve(v.Dir) && v.Claims(filepath.Base(path)) {
		return v, nil // as app.jsonl, which leads to today's app-2026-10-01.jsonl
	}
	target, err := journalOfTarget(ctx, path, v.opts)
	if err != nil {
		return nil, err
	}
	hasHistory := func(v *View) bool { return len(v.Segments) > 1 || v.manifestInfo != nil }
	if hasHistory(v) && !hasHistory(target) {
		return v, nil
	}
	target.Link = v.Active
	for _, s := range v.Sealed() {
		if !slices.ContainsFunc(target.Segments, func(other *Segment) bool { return other.is(s.info) }) {
			const message = "it stands beside the link %s, but is no part of the journal that the link leads to"
			target.add(newFinding(UnknownFile, SeverityWarning, s.Path, message, v.Active).failing(Accounted).
				withHint("if it is part of the history, move it to %s", shell.Path(target.Dir)))
		}
	}
	return target, nil
}

// journalOfTarget returns the whole journal if path is the file that is being
// written, and else just that segment.
func journalOfTarget(ctx context.Context, path string, opts Options) (*View, error) {
	r := request{dir: filepath.Dir(path), opts: opts, named: map[string]bool{filepath.Base(path): true}}
	found, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	target, err := found.One()
	if err != nil || !target.Partial || opts.NoSealed {
		return target, err
	}
	whole, err := target.Reopen(ctx)
	if err != nil {
		return nil, err
	}
	info, _ := os.Stat(path) // nil is no match
	if n := len(whole.Segments); n > 0 && whole.Segments[n-1].is(info) && whole.Segments[n-1].Row == nil {
		return whole, nil
	}
	return target, nil
}
