package keep

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"jrnl/internal/journal"
)

// A Retention says which segments are kept. Exactly one of its fields is set.
type Retention struct {
	OlderThan *time.Duration
	Keep      *int
	MaxTotal  int64
}

// Prune deletes the oldest listed segments that the retention does not keep, if confirm agrees.
func (k *Keeper) Prune(j *journal.Journal, r Retention, confirm func(question string) error) error {
	return k.with(j, func(s *session) error {
		if _, err := s.manifest(); err != nil {
			return err
		}
		doomed := r.expired(s.j)
		if len(doomed) == 0 {
			return nil
		}
		last := doomed[len(doomed)-1]
		if err := s.checkDelivered(last, last.Listed.Bytes); err != nil {
			return err
		}
		var entries int64
		for _, seg := range doomed {
			// One that someone has deleted by hand was due to go anyway.
			if !seg.Missing {
				if err := s.check(seg); err != nil {
					return err
				}
			}
			entries += seg.Listed.Entries
		}
		if !s.DryRun {
			if err := confirm(fmt.Sprintf("this deletes %d entries for good, in the segments up to %s", entries, last.Path)); err != nil {
				return err
			}
		}
		for _, seg := range doomed {
			if err := s.delete(seg); err != nil {
				return err
			}
			action := "delete"
			if seg.Missing {
				action = "record"
			}
			s.step(Step{Action: action, Path: seg.Path, Entries: seg.Listed.Entries, Bytes: seg.Size()})
		}
		if s.DryRun {
			return nil
		}
		return s.recordPruned()
	})
}

func (r Retention) expired(j *journal.Journal) []*journal.Segment {
	listed := slices.DeleteFunc(slices.Clone(j.Segments), func(seg *journal.Segment) bool { return seg.Listed == nil })
	total := journal.History{j}.Size()
	for i, seg := range listed {
		if j.Segments[i] != seg { // an older one is not listed, and the history must not get a hole
			return listed[:i]
		}
		latest := cmp.Or(seg.Listed.MaxTimestampMs, seg.Listed.SealedAt.UnixMilli())
		if r.OlderThan != nil && latest >= time.Now().Add(-*r.OlderThan).UnixMilli() || r.Keep != nil && len(listed)-i <= *r.Keep || total <= r.MaxTotal {
			return listed[:i]
		}
		total -= seg.Size()
	}
	return listed
}

// delete frees space before it needs any: a tombstone stands in for the manifest's record.
func (s *session) delete(seg *journal.Segment) error {
	if s.DryRun {
		return nil
	}
	if err := s.keepKeys(seg, seg.Listed); err != nil && !isFull(err) { // at worst an entry is stored twice
		return err
	}
	if err := s.Disk.Touch(s.j.TombstonePath(seg.Listed), s.perm); err != nil {
		return err
	}
	if !seg.Missing {
		if err := s.removeIdle(seg); err != nil {
			return err
		}
	}
	seg.Listed.PrunedAt = now()
	return nil
}

// recordPruned moves what tombstones say into the manifest.
func (s *session) recordPruned() error {
	entries, _ := os.ReadDir(s.j.StatePath()) // the lock is in there
	prefix := filepath.Base(s.j.TombstonePath(&journal.Record{}))
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return !strings.HasPrefix(e.Name(), prefix) })
	if len(entries) == 0 || s.j.Manifest == nil {
		return nil
	}
	// A disk that is still too full must not stop the next prune from freeing more.
	if err := s.save(s.j.Manifest); isFull(err) {
		return nil
	} else if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := s.Disk.Remove(s.j.StatePath(entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }
