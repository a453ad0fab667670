package keep

import (
	"cmp"
	"context"
	"os"

	"jrnl/internal/guard"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// Repair mends the ends of the files that the manifest does not list.
func (k *Keeper) Repair(ctx context.Context, v *journal.View) error {
	named := map[string]bool{}
	for _, seg := range v.Segments {
		named[seg.Path] = true
	}
	return k.with(ctx, v, func(s *session) error {
		if !s.DryRun {
			unlock, err := s.LockActive(s.v.Active, s.perm)
			if err != nil {
				return err
			}
			defer unlock()
		}
		for _, seg := range s.v.Segments {
			if seg.Row == nil && named[seg.Path] {
				if err := s.mend(seg, true); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

// mend leaves alone a torn tail whose other half begins the next file. A repaired copy joins the two.
func (s *session) mend(seg *journal.Segment, badLine bool) error {
	return withFile(s.ctx, seg, func(f *guard.File) error {
		if !f.IsPlain() {
			return nil
		}
		mends, err := f.PlanMends(badLine, cmp.Or(s.Read.MaxLine, segment.DefaultMaxLine))
		if err != nil || len(mends) == 0 || seg.SplitRecord(s.ctx) != nil {
			return err
		}
		f.Start = nil // the first line may be the one that is cut
		if err = s.CheckIdle(f); err == nil && !s.DryRun {
			err = s.Apply(f, mends)
		}
		if err != nil {
			return err
		}
		for _, m := range mends {
			s.done(mendStep(journal.Mend{Path: f.Path(), Offset: m.Offset, Cut: m.Bytes, SavedAs: m.SavedAs}))
		}
		return nil
	})
}

func mendStep(m journal.Mend) Step {
	if m.Cut > 0 && m.SavedAs == "" {
		return Step{Action: "cancel", Path: m.Path, Offset: m.Offset, Bytes: m.Cut}
	}
	if m.Cut == 0 {
		return Step{Action: "terminate", Path: m.Path}
	}
	return Step{Action: "cut", Path: m.Path, To: m.SavedAs, Offset: m.Offset, Bytes: m.Cut}
}

// checkRescued refuses to install a copy while the application writes to a stray, unless the
// copy is a repair that has all of that file's entries.
func checkRescued(rewritten, v *journal.View) error {
	rewrites, installed := rewritten.Rewrites(), len(v.Rewrites())
	if len(rewrites) <= installed { // there is nothing to install, or only an install to finish
		return nil
	}
	if strays := v.Strays(); len(strays) > 0 && rewrites[installed].StrayBytes != StrayBytes(strays) {
		return strays[0].Finding
	}
	return nil
}

// StrayBytes returns how much has been written to some strays.
func StrayBytes(strays []journal.Stray) (size int64) {
	for _, stray := range strays {
		if info, err := os.Stat(stray.File); err == nil {
			size += info.Size()
		}
	}
	return size
}
