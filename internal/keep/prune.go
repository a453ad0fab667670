package keep

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

// A Retention says which segments are kept. Exactly one of its fields is set.
type Retention struct {
	OlderThan *time.Duration
	Keep      *int
	MaxTotal  int64
}

// Prune deletes the oldest listed segments that the retention does not keep, if confirm
// agrees. It needs no free block or inode.
func (k *Keeper) Prune(ctx context.Context, v *journal.View, r Retention, confirm func(question string) error) error {
	s := &session{Keeper: k, v: v, freesSpace: true}
	return s.run(ctx, func(s *session) error {
		if err := s.v.BadManifest(); err != nil {
			return err
		}
		doomed, remains := s.expired(r)
		if len(doomed) == 0 {
			return remains
		}
		entries, err := s.checkDoomed(doomed)
		if err != nil {
			return err
		}
		if s.DryRun {
			for _, seg := range doomed {
				s.deleted(seg)
			}
			return remains
		}
		const question = "this deletes %d entries for good, in the segments up to %s"
		if err := confirm(fmt.Sprintf(question, entries, doomed[len(doomed)-1].Path)); err != nil {
			return err
		}
		return cmp.Or(s.delete(doomed), remains)
	})
}

// expired returns the segments to delete, and notes which one stops it. If that is
// one that ought to go but may not, it returns why.
func (s *session) expired(r Retention) (doomed []*journal.Segment, remains error) {
	sealed, total, listed := s.v.Sealed(), s.v.Size(), 0
	doubtBegins := int64(math.MaxInt64)
	for _, seg := range sealed {
		if seg.Row != nil {
			listed++
		} else if seg.Doubted {
			ms, _ := seg.FirstTimestamp(s.ctx)
			doubtBegins = min(doubtBegins, ms)
		}
	}
	for i, seg := range sealed {
		switch {
		case seg.Row == nil: // and the history must not get a hole
			s.notef("%s is not in the manifest, so it and all after it stay; jrnl seal %s lists such segments",
				seg.Path, s.v.Word())
			return sealed[:i], nil
		case r.OlderThan != nil && time.Since(latest(seg.Row)) <= *r.OlderThan:
			s.notef("%s dates from %s UTC, so it and all after it stay", seg.Path, latest(seg.Row).Format(time.DateTime))
			return sealed[:i], nil
		case r.Keep != nil && listed-i <= *r.Keep, r.MaxTotal > 0 && total <= r.MaxTotal:
			return sealed[:i], nil
		case seg.Row.MaxTimestampMs >= doubtBegins: // the doubt would go with it
			s.notef("%s overlaps a file that may be another application's, so it and all after it stay; see jrnl verify %s",
				seg.Path, s.v.Word())
			return sealed[:i], nil
		}
		if err := s.checkInside(seg); err != nil {
			return sealed[:i], err
		}
		total -= seg.Size()
	}
	return sealed, nil
}

// latest returns how recent a segment's entries may be. A time from a clock that was
// never set is no age, so there the sealing counts.
func latest(r *journal.Row) time.Time {
	ms := r.MaxTimestampMs
	if !journal.IsRealTime(r.MinTimestampMs) {
		ms = max(ms, r.SealedAt.UnixMilli())
	}
	return time.UnixMilli(ms).UTC()
}

func (s *session) checkDoomed(doomed []*journal.Segment) (entries int64, _ error) {
	for _, seg := range slices.Backward(doomed) {
		if seg.Row.Bytes > 0 {
			if err := s.checkDelivered(seg, seg.Row.Bytes); err != nil {
				return 0, err
			}
			break
		}
	}
	for _, seg := range doomed {
		entries += seg.Row.Entries
		if seg.Missing { // whoever deleted it by hand, it was due to go
			continue
		}
		if err := cmp.Or(seg.Check(s.ctx, journal.HashListed), s.CheckIdleSegment(s.ctx, seg)); err != nil {
			return 0, err
		}
	}
	return entries, nil
}

// delete commits by the manifest. A segment that a crash then leaves behind reads as
// one that was put back, and the next prune deletes it.
func (s *session) delete(doomed []*journal.Segment) error {
	err := s.markPruned(doomed)
	if isFull(err) {
		return s.deleteOnFullDisk(doomed)
	} else if err != nil {
		return err
	}
	store := journal.Dir{}
	for _, seg := range doomed {
		files, err := s.filesToPrune(seg)
		for _, path := range files {
			if err == nil {
				err = store.Delete(s.ctx, filepath.ToSlash(path))
			}
		}
		if err != nil {
			return err
		}
		s.deleted(seg)
	}
	return nil
}

func (s *session) markPruned(doomed []*journal.Segment) error {
	if s.unlock == nil {
		return syscall.ENOSPC // there was no room even for the lock
	}
	for _, seg := range doomed {
		if err := s.keepKeys(seg); err != nil {
			return err
		}
	}
	for _, seg := range doomed {
		if !seg.Row.Pruned() {
			seg.Row.PrunedAt = Now()
		}
	}
	return s.save(s.v.Manifest)
}

// filesToPrune returns a segment's files, and then the copies that go with it.
func (s *session) filesToPrune(seg *journal.Segment) ([]string, error) {
	if seg.Missing {
		return nil, nil
	}
	files, err := s.filesOf(seg)
	for _, path := range seg.Copies {
		if goesWith(seg, path) {
			files = append(files, path)
		} else {
			s.notef("%s, a copy of %s, remains", path, seg.Path)
		}
	}
	return files, err
}

// goesWith reports whether a copy is pruned with its segment, as one that has its name is.
func goesWith(seg *journal.Segment, copyPath string) bool {
	plain, _ := segment.SplitExt(copyPath)
	return plain == seg.PlainPath()
}

func (s *session) deleted(seg *journal.Segment) {
	action := "delete"
	if seg.Missing {
		action = "record"
	}
	s.done(Step{Action: action, Path: seg.Path, Entries: seg.Row.Entries, Bytes: seg.Size()})
	for _, path := range seg.Copies {
		if goesWith(seg, path) {
			s.done(Step{Action: "delete", Path: path})
		}
	}
}
