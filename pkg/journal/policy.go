package journal

import "jrnl/pkg/segment"

// ReadOptions say how a history is read. With the zero value, a read skips what the
// application would, warns nobody, and ends at any other damage.
type ReadOptions struct {
	segment.Options
	OnDamage OnDamage
	Need     Need
	// Partial accepts a history that falls short of Need, unless its order is in doubt.
	Partial bool
	// CheckFirst gives no entry of a segment until all of it has passed its checksums.
	// Otherwise a changed segment ends the read after its entries.
	CheckFirst bool
	Hash       Hash

	// Report, if set, hears of each finding that does not end the read.
	Report func(*Finding)
	// Progress, if set, hears how many more stored bytes were read.
	Progress func(bytes int64)
}

// OnDamage says what a read does at damage.
type OnDamage int

const (
	// Stop ends the read, but skips a torn tail and, as the application does, a bad last
	// line of the active file.
	Stop OnDamage = iota
	// StopAlways skips nothing but blank lines.
	StopAlways
	// StopAtBlemish also ends the read at a blank line or a byte order mark.
	StopAtBlemish
	// Skip goes on, and reports each skip.
	Skip
	// Deliver hands damaged lines to the job, and reports all else.
	Deliver
	// Salvage is Deliver, but goes on past a bad frame and gives nothing from it.
	Salvage
)

func (d OnDamage) delivers() bool { return d >= Deliver }
func (d OnDamage) goesOn() bool   { return d >= Skip }

// A Need is how much a job must know to be there.
type Need int

const (
	// Readable takes what can be found.
	Readable Need = iota
	// Accounted refuses a file that may hold entries and is not read, a Stray, and an order that is in doubt.
	Accounted
	// Whole also refuses every known gap.
	Whole
)

// A Hash says how segments are checked against the manifest.
type Hash int

const (
	// HashStored takes the fast hash of a listed segment's file, where the manifest has that.
	HashStored Hash = iota
	// HashListed takes the SHA-256 of a listed segment's content.
	HashListed
	// HashAll takes both, of every segment, for Block.Sums.
	HashAll
)

// judge returns the error with which f ends a read, or else reports it.
func (o *ReadOptions) judge(f *Finding) error {
	if err := o.refusal(f); err != nil {
		return err
	}
	if o.Report != nil {
		o.Report(f)
	}
	return nil
}

// refusal is the one place that says which findings a read survives.
func (o *ReadOptions) refusal(f *Finding) error {
	fallsShort := f.fails != Readable && o.Need >= f.fails
	isGap := f.Code == SegmentMissing && fallsShort
	switch {
	case f.Severity == SeverityError && !o.OnDamage.goesOn() && !isGap && f.Code != WriterOnDeletedFile:
		return f
	case !fallsShort:
		return nil
	case f.Code == SegmentOrder:
		return f
	case o.Partial:
		return nil
	case f.Code == WriterOnDeletedFile:
		return f
	case f.Code == UnknownFile:
		return newError(ErrIncomplete, "%v", f).withHint("%s; --partial goes on without it", f.Hint)
	}
	return newError(ErrIncomplete, "the history is incomplete, so its state could be wrong: %v", f).
		withHint("jrnl verify shows more; --partial replays what there is")
}
