package keep

import (
	"cmp"

	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

// Repair mends the ends of the files that the manifest does not list.
func (k *Keeper) Repair(j *journal.Journal) error {
	named := map[string]bool{}
	for _, seg := range j.Segments {
		named[seg.Path] = true
	}
	return k.with(j, func(s *session) error {
		if !s.DryRun {
			unlock, err := s.LockActive(s.j.Active, s.perm)
			if err != nil {
				return err
			}
			defer unlock()
		}
		for _, seg := range s.j.Segments {
			if seg.Listed == nil && named[seg.Path] {
				if err := s.mend(seg, true); err != nil {
					return err
				}
			}
		}
		return nil
	})
}

func (s *session) mend(seg *journal.Segment, badLine bool) error {
	return seg.With(func(f *segment.File) error {
		if err := f.Refresh(); err != nil || !f.IsPlain() {
			return err
		}
		mends, err := f.PlanMends(badLine, cmp.Or(s.Read.Scan.MaxLine, segment.DefaultMaxLine))
		if err != nil || len(mends) == 0 {
			return err
		}
		if err = s.CheckIdle(f); err == nil && !s.DryRun {
			err = s.Apply(f, mends)
		}
		if err != nil {
			return err
		}
		for _, m := range mends {
			s.step(MendStep(f.Path, m))
		}
		return nil
	})
}

// MendStep describes a repair to the end of a file.
func MendStep(path string, m segment.Mend) Step {
	if m.Cut == nil {
		return Step{Action: "terminate", Path: path}
	}
	return Step{Action: "cut", Path: path, To: m.SavedAs, Offset: m.Offset, Bytes: int64(len(m.Cut))}
}
