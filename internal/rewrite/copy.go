// Package rewrite writes edited copies of a journal: migrate, redact, compact and
// repair. It only reads the source, and takes no lock there: keep.Install checks that
// nothing has changed since.
package rewrite

import (
	"cmp"
	"context"
	"iter"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/copier"
	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// A Job says what is rewritten, and where to. The directory is afterwards whole or
// absent. In one that was there and empty, the manifest comes last.
type Job struct {
	*keep.Keeper
	View     *journal.View
	Dir      string
	Compress segment.Compression // None keeps each segment's own
}

// A Copy is a finished rewrite.
type Copy struct {
	DryRun            bool   `json:"dryRun"`
	Out               string `json:"out"`
	Segments          int    `json:"segments"`
	Entries           int64  `json:"entries"` // that were read
	Written           int64  `json:"written"`
	ActiveEntriesLeft int64  `json:"activeEntriesLeft"`
}

// A rewriting is a Job under way.
type rewriting struct {
	Job
	ctx     context.Context
	read    journal.ReadOptions
	sources []*journal.Segment
	out     *outDir // nil in a dry run
	copy    Copy
	record  journal.Rewrite
	rows    map[*journal.Segment]*journal.Row // of the copy's sealed segments

	// Of the segment at hand:
	current *copier.Copy
	draft   *durable.Draft
}

// begin checks that the job can be done. The caller then copies each of the sources,
// calls finish, and in any case end.
func (j Job) begin(ctx context.Context, record journal.Rewrite, onDamage journal.OnDamage) (*rewriting, error) {
	perm, err := keep.PermOf(j.View)
	if err != nil {
		return nil, err
	}
	r := &rewriting{Job: j, ctx: ctx, read: j.Read, record: record, rows: map[*journal.Segment]*journal.Row{}}
	r.read.OnDamage, r.record.At = onDamage, time.Now().UTC()
	r.record.Partial = j.View.Omitted > 0 || !j.View.IsAccounted()
	if err := r.findSources(); err != nil {
		return nil, err
	}
	r.copy = Copy{DryRun: j.DryRun, Segments: len(r.sources)}
	if j.Dir == "" { // in a dry run
		return r, nil
	}
	out := &outDir{path: filepath.Clean(j.Dir), view: j.View, disk: j.Disk, perm: perm}
	if r.copy.Out = out.path; j.DryRun {
		return r, out.check()
	}
	r.out = out
	return r, out.begin()
}

func (r *rewriting) end() {
	if r.out != nil {
		r.out.end()
	}
}

func (r *rewriting) findSources() error {
	v := r.View
	if err := v.BadManifest(); err != nil {
		return err
	}
	r.sources = slices.DeleteFunc(slices.Clone(v.Segments), func(seg *journal.Segment) bool {
		return seg.IsCopy || !seg.Sealed && !r.record.WithActive
	})
	if len(r.sources) == 0 {
		const message = "%s has no sealed segment, and %s leaves the active file alone"
		return exit.NoJournal.New(message, v.Path(), r.record.Operation).WithHint("jrnl rotate %s seals it", v.Word())
	}
	// The copy lists its segments, so their order must be beyond doubt.
	listing := v.Plan(journal.Query{}).With(r.read)
	listing.Need, listing.Partial = journal.Accounted, r.Read.Need == journal.Readable || r.Read.Partial
	if err := listing.Judge(r.ctx); err != nil {
		return err
	}
	if r.read.OnDamage != journal.Salvage && v.CheckStrays() != nil { // only a repair rescues them
		r.record.Partial = true
	}
	names := map[string]bool{}
	for _, seg := range r.sources {
		if names[seg.FileName()] {
			return exit.Exists.New("two segments are called %s", seg.FileName()).WithHint("rename the newer one")
		}
		names[seg.FileName()] = true
		if seg.Row == nil {
			if err := r.CheckIdleSegment(r.ctx, seg); err != nil {
				return err
			}
		}
	}
	return nil
}

// editAll copies every source, and yields each editor after each of its blocks.
func editAll[E copier.Editor](r *rewriting, newEditor func() E) iter.Seq2[E, error] {
	return func(yield func(E, error) bool) {
		var none E
		for _, seg := range r.sources {
			for edited, err := range edit(r, seg, newEditor) {
				if err != nil {
					yield(none, err)
					return
				}
				if !yield(edited.Editor, nil) {
					return
				}
			}
			if _, err := r.endSegment(seg); err != nil {
				yield(none, err)
				return
			}
		}
	}
}

// edit copies one source. The caller then calls endSegment.
func edit[E copier.Editor](r *rewriting, seg *journal.Segment, newEditor func() E) iter.Seq2[*copier.Edited[E], error] {
	if err := r.beginSegment(seg); err != nil {
		return func(yield func(*copier.Edited[E], error) bool) { yield(nil, err) }
	}
	return copier.Edit(r.ctx, r.current, seg, newEditor)
}

func (r *rewriting) beginSegment(seg *journal.Segment) error {
	_, compression := segment.SplitExt(seg.Path)
	if seg.Sealed {
		compression = cmp.Or(r.Compress, compression.Written())
	}
	r.current = &copier.Copy{Read: r.read, Compression: compression}
	if r.out == nil {
		return nil
	}
	perm, err := keep.PermLike(seg)
	if err == nil {
		r.draft, err = r.out.draft(seg.FileName()+compression.Ext(), perm)
	}
	if err == nil {
		r.current.Out = r.draft
	}
	return err
}

func (r *rewriting) endSegment(seg *journal.Segment) (journal.Content, error) {
	result, stored, err := r.current.Finish()
	if err != nil {
		return result, err
	}
	name, source := seg.FileName(), r.current.Source
	read := &journal.Row{File: name, Content: source}
	if seg.Row != nil && seg.Row.StartSHA256 != source.StartSHA256 {
		read.ListedStartSHA256 = seg.Row.StartSHA256
	}
	r.record.Sources = append(r.record.Sources, read)
	r.record.Results = append(r.record.Results, &journal.Row{File: name, Content: result})
	r.copy.Entries, r.copy.Written = r.copy.Entries+source.Entries, r.copy.Written+result.Entries
	if seg.Sealed {
		row := &journal.Row{File: name, Content: result, Stored: stored, SinceLatest: r.current.Tally.SinceLatest, SealedAt: keep.Now()}
		if seg.Row != nil {
			row.SealedAt, row.PrunedAt = seg.Row.SealedAt, seg.Row.PrunedAt
		}
		r.rows[seg] = row
	}
	if r.out == nil {
		return result, nil
	}
	return result, r.out.written(r.draft)
}

func (r *rewriting) finish() (*Copy, error) {
	r.record.WithActive = !r.sources[len(r.sources)-1].Sealed
	if active := r.View.ActiveSegment(); active != nil && !active.IsCopy && !r.record.WithActive {
		read := journal.ReadOptions{Options: r.Read.Options, OnDamage: journal.Skip}
		count := func(b *journal.Block) (entries int64) {
			for ; b.Next(); entries++ {
			}
			return entries
		}
		for entries, err := range journal.Scan(r.ctx, active.Plan(read), func() func(*journal.Block) int64 { return count }) {
			if err != nil {
				return nil, err
			}
			r.record.EntriesLeft += entries
		}
		r.copy.ActiveEntriesLeft = r.record.EntriesLeft
	}
	if r.out == nil {
		return &r.copy, nil
	}
	return &r.copy, r.out.finish(r.manifest())
}

func (r *rewriting) manifest() *journal.Manifest {
	v := r.View
	m := &journal.Manifest{Active: filepath.Base(v.Active), Rewrites: append(slices.Clone(v.Rewrites()), r.record)}
	m.Upgrade()
	// A copy is not at fault for the active file that it left behind, but for one that its source has lost.
	hasLost := slices.ContainsFunc(v.Findings, func(f *journal.Finding) bool {
		return f.Code == journal.SegmentMissing && f.Path == v.Active
	})
	m.WithoutActive = !r.record.WithActive && !hasLost
	putBack := map[*journal.Row]*journal.Row{}
	var kept []*journal.Row
	for _, seg := range r.sources {
		if row := r.rows[seg]; row != nil && row.Pruned() {
			putBack[seg.Row] = row
		} else if row != nil {
			kept = append(kept, row)
		}
	}
	if v.Manifest != nil {
		m.ID, m.Relayed, m.RelayedFrom = cmp.Or(v.Manifest.ID, m.ID), v.Manifest.Relayed, v.Manifest.RelayedFrom
		m.Rewrites[len(m.Rewrites)-1].AfterRelay = m.Relayed != ""
		for _, row := range v.Manifest.Segments {
			if row.Pruned() {
				m.Segments = append(m.Segments, cmp.Or(putBack[row], new(*row)))
			}
		}
	}
	m.Segments = append(m.Segments, kept...)
	return m
}
