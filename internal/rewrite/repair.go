package rewrite

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"unicode/utf8"

	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Repair counts what a repaired copy made of the damage.
type Repair struct {
	*Copy
	Rescued  int64 `json:"rescued"`  // records taken out of damaged lines or deleted files
	SetAside int64 `json:"setAside"` // lines and frames of which something was left out
	Newer    int64 `json:"newer"`    // lines of a newer version, copied as they are
	// Lost counts the entries of bad frames and of changed or missing segments, as the manifest or
	// seq shows them. Where neither does, it counts one, and IsLostExact is false.
	Lost        int64 `json:"lost"`
	IsLostExact bool  `json:"lostIsExact"`
}

// RepairTo writes a clean copy of a journal.
func RepairTo(ctx context.Context, job Job) (*Repair, error) {
	r, err := job.begin(ctx, journal.Rewrite{Operation: "repair", WithActive: true}, journal.Salvage)
	if err != nil {
		return nil, err
	}
	defer r.end()
	strays := job.View.Strays()
	r.record.StrayBytes = keep.StrayBytes(strays)
	repair := &repairing{rewriting: r, Repair: Repair{IsLostExact: true}, rescue: newRescue(strays)}
	for _, seg := range r.sources {
		if err := repair.segment(seg); err != nil {
			return nil, err
		}
	}
	repair.Copy, err = r.finish()
	return &repair.Repair, err
}

type repairing struct {
	*rewriting
	Repair
	rescue *rescue        // nil unless a process writes to a stray
	split  *journal.Split // the record that ends in the first line of the segment at hand

	// Of the segment at hand:
	hasLines         bool
	lastSeq          uint64
	isAfterBadFrames bool
	lostBySeq        int64
	edits            journal.Edits
	edited           int64 // how much of the source they cover
}

func (r *repairing) segment(seg *journal.Segment) error {
	rejoined, isUnvouched := r.split, seg.Missing
	r.split, r.hasLines, r.lostBySeq = seg.SplitRecord(r.ctx), false, 0
	r.edits, r.edited = nil, 0
	r.read.Report = func(f *journal.Finding) {
		if isUnvouched = true; r.Read.Report != nil {
			r.Read.Report(f)
		}
	}
	newSalvager := func() *salvager {
		return &salvager{rejoined: rejoined, isSplit: r.split != nil, rescue: r.rescue}
	}
	for edited, err := range edit(r.rewriting, seg, newSalvager) {
		if err == nil {
			err = r.take(edited.Editor, edited.Block)
		}
		if err != nil {
			return err
		}
	}
	if r.rescue != nil && seg == r.sources[len(r.sources)-1] {
		rescued, err := r.rescue.addTo(r.ctx, r.current)
		if r.Rescued += rescued; err != nil {
			return err
		}
		// So that a cursor at the source's end stays before them.
		end := r.current.Source.Bytes
		r.edits.Add(journal.Edit{From: end, To: end, Bytes: r.rescue.added})
	}
	result, err := r.endSegment(seg)
	if err != nil {
		return err
	}
	r.record.Results[len(r.record.Results)-1].Edits = r.edits
	r.record.ShiftsKeys = r.record.ShiftsKeys || result.Entries != r.current.Source.Entries || isUnvouched
	if result.Bytes == 0 && r.hasLines {
		return exit.Damage.New("no line of %s holds an entry, so a copy would have nothing of it", seg.Path).
			WithHint("it may be of another format, or no journal at all; if so, keep it outside the journal's directory")
	}
	r.countLost(seg, result)
	if isUnvouched || len(seg.Findings) > 0 { // nobody knows what a change or a hole took away
		r.record.LinesLost++
	}
	return nil
}

func (r *repairing) countLost(seg *journal.Segment, result journal.Content) {
	switch {
	case seg.Row != nil:
		r.Lost += max(0, seg.Row.Entries-result.Entries)
	case r.isAfterBadFrames: // and no entry follows, whose seq would tell
		r.Lost, r.IsLostExact = r.Lost+r.lostBySeq+1, false
	default:
		r.Lost += r.lostBySeq
	}
	r.isAfterBadFrames = false
}

// take adds up what an editor made of its block.
func (r *repairing) take(s *salvager, b *journal.Block) error {
	defer s.reset()
	r.Rescued, r.Newer, r.record.LinesLost = r.Rescued+s.rescued, r.Newer+s.newer, r.record.LinesLost+s.lost
	r.hasLines = r.hasLines || s.hasLines
	r.rescue.saw(s.seen)
	r.noteEdits(s.edits, b)
	if r.isAfterBadFrames && s.hasEntries {
		gap := int64(s.firstSeq) - int64(r.lastSeq) - 1
		if gap < 1 && b.Range.Row == nil {
			r.IsLostExact = false
		}
		r.lostBySeq, r.isAfterBadFrames = r.lostBySeq+max(1, gap), false
	}
	if s.hasEntries {
		r.lastSeq = s.lastSeq
	}
	if b.Unread != nil && b.Unread.Code == segment.BadCompression {
		r.isAfterBadFrames = true
	}
	for _, l := range s.rejects {
		r.SetAside++
		if err := r.setAside(b, &l); err != nil {
			return err
		}
	}
	return nil
}

// noteEdits adds those of a block, and one for any hole or bad frames that were passed over.
func (r *repairing) noteEdits(edits []journal.Edit, b *journal.Block) {
	r.edits.Add(journal.Edit{From: r.edited, To: b.Offset})
	for _, edit := range edits {
		r.edits.Add(edit)
	}
	if r.edited = b.Offset + int64(len(b.Data)); b.Last {
		r.edits.Add(journal.Edit{From: r.edited, To: b.End})
	}
}

// A reject is one line of the rejects file.
type reject struct {
	Path   string        `json:"path"`
	Line   int64         `json:"line"`
	Code   logentry.Code `json:"code"`
	Text   string        `json:"text,omitempty"`
	Base64 []byte        `json:"base64,omitempty"` // where the bytes are not UTF-8
	// StoredOffset is where in the file a piece of bad frames starts.
	StoredOffset *int64 `json:"storedOffset,omitempty"`
}

func (r *repairing) setAside(b *journal.Block, l *segment.Line) error {
	if r.out == nil {
		return nil
	}
	saved := reject{Path: b.Range.Path, Line: b.Position(l.Index, l.Start).Line, Code: l.Damage.Code}
	if l.Damage == b.Unread && b.BadFrames.Size > 0 {
		return r.setAsideFrames(saved, b)
	}
	const longHole = 4096
	if saved.Base64 = l.Text; bytes.Count(l.Text, []byte{0}) > longHole {
		saved.Base64 = bytes.Join(bytes.FieldsFunc(l.Text, func(c rune) bool { return c == 0 }), []byte{0})
	}
	if utf8.Valid(saved.Base64) {
		saved.Text, saved.Base64 = string(saved.Base64), nil
	}
	return r.save(saved)
}

func (r *repairing) setAsideFrames(saved reject, b *journal.Block) error {
	blob, err := b.Range.Open(r.ctx)
	if err != nil {
		return err
	}
	defer blob.Close() //nolint:errcheck // only read
	const piece = 1 << 20
	for offset := b.BadFrames.Offset; offset < b.BadFrames.End() && err == nil; offset += piece {
		saved.StoredOffset = &offset
		saved.Base64, err = io.ReadAll(io.NewSectionReader(blob, offset, min(piece, b.BadFrames.End()-offset)))
		if err == nil {
			err = r.save(saved)
		}
	}
	return err
}

func (r *repairing) save(saved reject) error {
	data, err := json.Marshal(saved)
	if err != nil {
		return err
	}
	return r.out.reject(append(data, '\n'))
}
