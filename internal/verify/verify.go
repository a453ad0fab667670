package verify

import (
	"fmt"

	"jrnl/internal/evolve"
	"jrnl/internal/fault"
	"jrnl/internal/holder"
	"jrnl/internal/journal"
	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
)

// Options say what is checked, and how much is listed.
type Options struct {
	Read            journal.Options
	Strict          bool // warnings fail too
	Ignore          []logentry.Code
	MaxFindings     int // listed for each code; 0 for all
	RequireManifest bool
	Rules           evolve.Rules
	RefuseUnstamped bool

	// Copy is a manifest kept elsewhere, to check the one journal against.
	Copy *journal.Manifest
}

// A verifier holds what spans blocks. Only commits touch it.
type verifier struct {
	Options
	report *Report
	namer  evolve.Namer

	// Of the journal being read:
	keys     *keyset.Set
	starts   journal.Starts
	seq      uint64 // of the last entry, or 0 if nothing can be said of the next
	previous journal.Content
	contents map[*journal.Segment]journal.Content

	// Of the segment being read:
	segment          *journal.Segment
	digest           journal.Digest
	foreign          bool  // it is not NDJSON, which has been said once
	incomplete       bool  // some of it could not be read
	compacted        bool  // so gaps in seq mean nothing
	errors, warnings int64 // in the report when it began
}

// Run checks a history in one pass. Its error is only for what kept it from looking.
func Run(h journal.History, opts Options) (*Report, error) {
	r := &Report{Counts: map[logentry.Code]int64{}, Segments: []Segment{}, Findings: []Finding{}, strict: opts.Strict}
	v := &verifier{Options: opts, report: r, contents: map[*journal.Segment]journal.Content{}}
	for _, j := range h {
		if p := j.ManifestProblem(); p != nil {
			v.addProblem(p, Error)
		}
		for _, pruned := range j.Pruned() {
			r.Pruned += pruned.Entries
		}
	}
	v.namer = evolve.Namer{History: h, Read: opts.Read}
	err := journal.Scan(h.Parts(), opts.Read, func() journal.BlockWorker {
		c := &checker{verifier: v}
		if opts.Rules.Catalog != nil || opts.Rules.Set != nil {
			c.gate = opts.Rules.Gate()
		}
		return c
	})
	if err != nil {
		return nil, err
	}
	if len(r.Segments) == 1 && r.Segments[0].Bytes == 0 && r.Errors == 0 && h.Parts()[0].IsStream() { // as a command that failed leaves its pipe
		return nil, fault.NoJournal.New("%s is empty", r.Segments[0].Path)
	}
	if opts.Copy != nil {
		v.compare(h[0])
	}
	r.OK = r.Errors == 0 && (!opts.Strict || r.Warnings == 0)
	return r, nil
}

func (v *verifier) enter(s *journal.Segment) {
	if v.segment == nil || v.segment.Journal != s.Journal {
		v.keys, v.starts, v.seq, v.previous = new(keyset.Set), journal.Starts{}, 0, journal.Content{}
	}
	if v.compacted || s.Journal.Partial && s.Sealed {
		v.seq = 0
	}
	v.segment, v.digest, v.foreign, v.incomplete = s, journal.Digest{}, false, false
	v.errors, v.warnings, v.compacted = v.report.Errors, v.report.Warnings, s.Compacted()
	if s.Listed != nil || v.Copy != nil {
		v.digest = journal.NewDigest()
	}
	for _, p := range s.Problems() {
		v.addProblem(p, Error)
		v.seq = 0
	}
}

func (v *verifier) leave() {
	s, content, r := v.segment, v.digest.Content(), v.report
	if s.Missing {
		return
	}
	at, path := journal.Position{Path: s.Path}, fault.Word(s.Journal.Path())
	// Names are only a guess, and a file that is being written is not sealed.
	var last *journal.Segment // of jrnl's own, only the newest can still have its writer
	if all := s.Journal.Sealed(); len(all) > 0 {
		last = all[len(all)-1]
	}
	writing := s.Listed == nil && (s.Number() == 0 || s == last) && s.Writing() == holder.Yes
	sealed := s.Sealed && !writing
	switch {
	case s.Listed != nil && content == s.Listed.Content:
		r.Covered += content.Entries
	case s.Listed != nil && !v.incomplete:
		v.addProblem(s.Changed(), Error)
	case s.Listed == nil && sealed && s.Journal.BadManifest == nil && (s.Journal.Manifest != nil || v.RequireManifest && v.Copy == nil):
		v.add(SegmentUnlisted, v.unlistedSeverity(), at, "this sealed segment is not in the manifest, so a change to it would not show",
			fmt.Sprintf("list it: jrnl seal %s", path))
	}
	if content.MaxTimestampMs != 0 {
		if content.MaxTimestampMs < v.previous.MinTimestampMs {
			v.add(SegmentOrder, Warning, at, "all its entries are older than those of the segment before it",
				"check the files' names; this is harmless if the entries were relayed here, or the clock was set back")
		}
		v.previous = content
	}
	if v.Copy != nil {
		v.contents[s] = content
	}
	r.Entries += content.Entries
	r.Segments = append(r.Segments, Segment{s.Path, sealed, s.Listed != nil, writing, content.Entries, content.Bytes, r.Errors - v.errors, r.Warnings - v.warnings})
}

func (v *verifier) unlistedSeverity() Severity {
	if v.RequireManifest {
		return Error
	}
	return Warning
}
