package keep

import (
	"cmp"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Target says where a rewrite goes.
type Target struct {
	Dir      string
	Compress segment.Compression // None keeps each segment's own
}

// An Edit is what tells one rewrite from another.
type Edit struct {
	Operation  string
	Rules      string // their hash
	WithActive bool
	NewEditor  func() Editor

	// Before, if set, runs before each segment is copied.
	Before func(*journal.Segment) error

	// Accept, if set, runs after the last. An error from it leaves no output.
	Accept func() error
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

// Rewrite writes an edited copy of a journal. It only reads the source, and takes
// no lock there: Install checks that nothing has changed since. The directory is
// afterwards whole or absent. In one that was there and empty, the manifest comes last.
func (k *Keeper) Rewrite(j *journal.Journal, to Target, edit Edit) (*Copy, error) {
	return (&copier{Keeper: k, Target: to, Edit: edit, j: j}).run()
}

type copier struct {
	*Keeper
	Target
	Edit
	j        *journal.Journal
	salvages bool // damage is for the editor

	perm     durable.Perm
	stage    string
	current  *journal.Segment
	record   journal.Rewrite
	manifest journal.Manifest
	rejects  *durable.Draft
	unsynced []*durable.Draft
}

func (c *copier) run() (result *Copy, err error) {
	if c.perm, err = PermOf(c.j); err != nil {
		return nil, err
	}
	sources, err := c.sources()
	if err != nil {
		return nil, err
	}
	inPlace, err := c.checkDir()
	if err != nil {
		return nil, err
	}
	if !c.DryRun {
		end, err := c.begin(inPlace)
		if err != nil {
			return nil, err
		}
		defer end()
	}
	result = &Copy{DryRun: c.DryRun, Out: c.Dir, Segments: len(sources)}
	c.record = journal.Rewrite{Operation: c.Operation, At: time.Now().UTC(), RulesSHA256: c.Rules, Partial: c.j.Omitted > 0}
	c.manifest = journal.Manifest{Active: filepath.Base(c.j.Active), Segments: slices.Clone(c.j.Pruned())}
	for _, c.current = range sources {
		if err := c.copySegment(result); err != nil {
			return nil, err
		}
	}
	if c.Accept != nil {
		if err := c.Accept(); err != nil {
			return nil, err
		}
	}
	if active := c.j.ActiveSegment(); active != nil && !c.WithActive {
		left, _, err := (&pass{tolerates: anyDamage}).run(active, c.Read)
		if err != nil {
			return nil, err
		}
		c.record.EntriesLeft, result.ActiveEntriesLeft = left.Entries, left.Entries
	}
	if c.DryRun {
		return result, nil
	}
	return result, c.finish(inPlace)
}

func (c *copier) sources() ([]*journal.Segment, error) {
	sources := c.j.Segments
	if !c.WithActive {
		sources = c.j.Sealed()
	}
	if p := c.j.ManifestProblem(); p != nil {
		return nil, p.Fault()
	}
	if len(sources) == 0 {
		return nil, fault.NoJournal.New("%s has no sealed segment, and %s leaves the active file alone", c.j.Path(), c.Operation).
			WithHint("jrnl rotate %s seals it", fault.Word(c.j.Path()))
	}
	names := map[string]bool{}
	for _, seg := range sources {
		if problems := seg.Problems(); len(problems) > 0 && !c.salvages {
			return nil, problems[0].Fault()
		}
		name := filepath.Base(seg.PlainPath())
		if names[name] {
			return nil, fault.Exists.New("two segments are called %s", name).WithHint("rename the newer one")
		}
		if names[name] = true; seg.Listed == nil && !seg.IsStream() {
			if err := c.checkIdle(seg); err != nil {
				return nil, err
			}
		}
	}
	return sources, nil
}

func (c *copier) copySegment(totals *Copy) (err error) {
	seg := c.current
	name, compression := segment.SplitExt(filepath.Base(seg.Path))
	if seg.Sealed {
		compression = cmp.Or(c.Compress, compression)
	}
	p := pass{newEditor: c.NewEditor, compression: compression, tolerates: isCosmetic}
	if c.salvages {
		p.tolerates = func(d *logentry.Damage) bool { return d.Code != segment.LineTooLong }
	}
	if c.Before != nil {
		if err := c.Before(seg); err != nil {
			return err
		}
	}
	var draft *durable.Draft
	if !c.DryRun {
		if draft, err = c.Disk.Draft(filepath.Join(c.stage, name+compression.Ext()), c.perm); err != nil {
			return err
		}
		c.unsynced, p.out = append(c.unsynced, draft), draft
	}
	source, result, err := p.run(seg, c.Read)
	if err != nil {
		return err
	}
	if seg.Listed != nil && source != seg.Listed.Content {
		if !c.salvages {
			return seg.Changed().Fault()
		}
		c.record.LinesLost++ // nobody knows what the change took away
		c.step(Step{Action: "unvouched", Path: seg.Path, Entries: seg.Listed.Entries})
	}
	c.record.Sources = append(c.record.Sources, &journal.Record{File: name, Content: source})
	c.record.Results = append(c.record.Results, &journal.Record{File: name, Content: result})
	if c.record.WithActive = !seg.Sealed; seg.Sealed {
		sealedAt := now()
		if seg.Listed != nil {
			sealedAt = seg.Listed.SealedAt
		}
		c.manifest.Segments = append(c.manifest.Segments, &journal.Record{File: name, Content: result, SealedAt: sealedAt})
	}
	totals.Entries, totals.Written = totals.Entries+source.Entries, totals.Written+result.Entries
	if draft == nil {
		return nil
	}
	if draft.Start(); len(c.unsynced) < 128 {
		return nil
	}
	return c.sync()
}

func (c *copier) sync() error {
	for len(c.unsynced) > 0 {
		if err := c.unsynced[0].Keep(); err != nil {
			return err
		}
		c.unsynced = c.unsynced[1:]
	}
	return nil
}

// reject saves bytes that the copy leaves out.
func (c *copier) reject(data []byte) (err error) {
	if c.DryRun {
		return nil
	}
	if c.rejects == nil {
		if c.rejects, err = c.Disk.Draft(filepath.Join(c.stage, ".rejects"), c.perm); err != nil {
			return err
		}
	}
	_, err = c.rejects.Write(data)
	return err
}
