package verify

import (
	"context"

	"jrnl/internal/evolve"
	"jrnl/internal/exit"
	"jrnl/internal/index"
	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// Options say what is checked, and how much is listed.
type Options struct {
	Read journal.ReadOptions
	// Deep decodes every segment, hashes its content, and checks its index.
	Deep            bool
	Strict          bool // warnings fail too
	Ignore          []logentry.Code
	MaxFindings     int // listed for each code; 0 for all
	RequireManifest bool
	Rules           evolve.Rules
	RefuseUnstamped bool
	// Copy is a manifest kept elsewhere, to check the one journal against.
	Copy *journal.Manifest
}

// A verifier holds what spans blocks. Only the body of the scan's loop changes it.
type verifier struct {
	Options
	ctx           context.Context
	report        *Report
	shapes        evolve.ShapeFinder
	byPath        map[string]*Segment
	reported      map[place]bool // about whole files
	contents      map[*journal.Segment]journal.Content
	isAddressable map[*journal.Segment]bool // of each index that is to be checked
	indexer       index.Writer

	// Of the journal being read:
	keys     *keyset.Set
	seq      uint64 // of the last entry, or 0 if nothing can be said of the next
	previous journal.Content

	// Of the segment being read:
	segment   *journal.Segment
	isForeign bool // it is not NDJSON, which has been said once
	hasLines  bool
	keysTaken int  // its first keys, which its index has put into the set
	goesOn    bool // from the one before, as far as seq and the listing tell
}

// Run checks a selection in one pass. Its error is only for what kept it from looking.
func Run(ctx context.Context, sel journal.Selection, opts Options) (*Report, error) {
	r := &Report{Counts: map[logentry.Code]int64{}, Segments: []*Segment{}, Findings: []*journal.Finding{}}
	r.strict = opts.Strict
	v := &verifier{
		Options: opts, ctx: ctx, report: r, shapes: evolve.ShapeFinder{Journals: sel},
		byPath: map[string]*Segment{}, reported: map[place]bool{}, contents: map[*journal.Segment]journal.Content{},
	}
	for _, view := range sel {
		for _, pruned := range view.Pruned() {
			r.Pruned += pruned.Entries
		}
	}
	// The chain covers only content, so a check against it cannot rest on stored hashes.
	var err error
	if r.Deep = opts.Deep || opts.Copy != nil || opts.RequireManifest; r.Deep {
		p := v.plan(sel)
		v.findIndexes(p)
		err = v.scan(p)
	} else {
		err = journal.Recall[vouched]{Read: v.recall, Take: v.takeVouched, Scan: v.scan}.Run(ctx, v.plan(sel))
	}
	if err != nil {
		return nil, err
	}
	if sel.HasStream() && len(r.Segments) == 1 && r.Segments[0].Bytes == 0 && r.Errors == 0 {
		return nil, exit.NoJournal.New("%s is empty", r.Segments[0].Path) // as a command that failed leaves its pipe
	}
	if opts.Copy != nil {
		v.compare(sel[0])
	}
	r.OK = r.Errors == 0 && (!opts.Strict || r.Warnings == 0)
	return r, nil
}

func (v *verifier) scan(p journal.Plan) error {
	for c, err := range journal.Scan(v.ctx, p, v.newChecker) {
		if err != nil {
			return err
		}
		v.take(c)
	}
	return nil
}

func (v *verifier) plan(sel journal.Selection) journal.Plan {
	p := sel.Plan(journal.Query{}).With(v.Read)
	p.OnDamage, p.Hash, p.Report = journal.Deliver, journal.HashListed, v.addFinding
	if v.Copy != nil {
		p.Hash = journal.HashAll
	}
	return p
}

func (v *verifier) enter(s *journal.Segment) {
	before := v.segment
	if before == nil || before.View != s.View {
		v.keys, v.seq, v.previous = new(keyset.Set), 0, journal.Content{}
	}
	isAfterGap := len(s.Findings) > 0 || s.View.Partial && s.Sealed
	if isAfterGap || before != nil && (before.Compacted() || !s.Follows(before)) {
		v.seq = 0
	}
	v.keysTaken = 0
	v.segment, v.isForeign, v.hasLines, v.goesOn = s, false, false, len(s.Findings) == 0
}

func (v *verifier) leave(content journal.Content) {
	s, r := v.segment, v.report
	if s.Missing || s.IsCopy {
		return
	}
	isWritten := v.isWritten(s)
	if s.Row != nil && content == s.Row.Content {
		r.Covered += content.Entries
	}
	if s.Row == nil && s.Sealed {
		v.judgeUnlisted(s, isWritten)
	}
	if content.MaxTimestampMs != 0 {
		// Times alone are no cause for alarm: clocks step, and a collector's entries keep their first times.
		// But a manifest of format 1 took its order from other tools' names alone.
		isByName := s.Row != nil && s.Number() == 0 && s.View.Manifest.Format == 1
		if content.MaxTimestampMs < v.previous.MinTimestampMs && (!v.goesOn || isByName) {
			v.add(journal.SegmentOrder, journal.SeverityWarning, journal.Position{Path: s.Path},
				"all its entries are older than those of the segment before it",
				"check the files' names, and compare them with a backup")
		}
		v.previous = content
	}
	if v.Copy != nil {
		v.contents[s] = content
	}
	read := v.segmentAt(s.Path)
	read.Sealed, read.Listed, read.Writing = s.Sealed && !isWritten, s.Row != nil, isWritten
	read.Entries, read.Bytes = content.Entries, content.Bytes
	r.Entries, r.Segments = r.Entries+content.Entries, append(r.Segments, read)
}

// isWritten spares asking about jrnl's own segments, of which only the newest can still have its writer.
func (v *verifier) isWritten(s *journal.Segment) bool {
	sealed := s.View.Sealed()
	mayBe := s.Number() == 0 || s == sealed[len(sealed)-1]
	return s.Row == nil && mayBe && s.IsWritten(v.ctx)
}

func (v *verifier) judgeUnlisted(s *journal.Segment, isWritten bool) {
	view, at := s.View, journal.Position{Path: s.Path}
	severity := journal.SeverityWarning
	if v.RequireManifest {
		severity = journal.SeverityError
	}
	switch {
	case view.BadManifest() != nil:
	case isWritten && v.RequireManifest:
		v.add(SegmentUnlisted, severity, at, "this segment has been renamed but is still being written, so no manifest covers it",
			"make the application reopen its file, and then list it: jrnl seal "+view.Word())
	case !isWritten && (view.HasListed() || v.RequireManifest && v.Copy == nil):
		v.add(SegmentUnlisted, severity, at, "this sealed segment is not in the manifest, so a change to it would not show",
			"list it: jrnl seal "+view.Word())
	}
}
