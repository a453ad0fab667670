package keep

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"

	"jrnl/internal/durable"
	"jrnl/pkg/journal"
)

// deleteOnFullDisk frees space before it needs any. Each segment's own file becomes
// the tombstone that stands for the manifest, until there is room for that.
func (s *session) deleteOnFullDisk(doomed []*journal.Segment) error {
	spent := s.tombstones(doomed[0].Row)
	var unsaved []func() error // keys, which take far less room than their segments
	var keysErr error
	for _, seg := range doomed {
		saveKeys, err := s.keysOf(seg)
		if err != nil {
			return err
		}
		tombstone := s.v.TombstonePaths(seg.Row)[0]
		files, err := s.filesToPrune(seg)
		if err == nil {
			err = s.bury(files, tombstone)
		}
		if err != nil {
			return err
		}
		s.deleted(seg)
		err = s.Disk.Remove(slices.DeleteFunc(spent, func(path string) bool { return path == tombstone })...)
		unsaved = slices.DeleteFunc(append(unsaved, saveKeys), func(save func() error) bool {
			err := save()
			keysErr = cmp.Or(err, keysErr)
			return err == nil
		})
		if spent = []string{tombstone}; err != nil {
			return err
		}
	}
	if len(unsaved) > 0 && s.keyFiles().IsSink() {
		return fmt.Errorf("the idempotency keys of what was pruned are lost, so a repeat would be stored again: %w", keysErr)
	} else if len(unsaved) > 0 {
		s.notef("there is no room for the idempotency keys of what was pruned, so append would store a repeat again")
	}
	s.release()
	return s.lock() // which records the tombstone, if there is room by now
}

// bury turns the first of a segment's files into an empty tombstone, and deletes the others.
func (s *session) bury(files []string, tombstone string) error {
	if len(files) == 0 {
		return s.Disk.Touch(tombstone, s.perm)
	}
	info, err := os.Lstat(files[0])
	if err == nil {
		err = s.Disk.RenameOver(files[0], tombstone)
	}
	// Under another name the file may be a backup, and emptying it would free nothing of ours.
	if err == nil && info.Mode().IsRegular() && durable.Links(info) <= 1 {
		if err = os.Chmod(tombstone, 0o600); err == nil {
			err = s.Disk.Truncate(tombstone, 0)
		}
	}
	if err != nil {
		return err
	}
	return s.Disk.Remove(files[1:]...)
}

// tombstones returns those that exist, of the last pruned rows before until, which may be nil.
func (s *session) tombstones(until *journal.Row) (paths []string) {
	rows := s.v.Manifest.Segments
	if end := slices.IndexFunc(rows, func(r *journal.Row) bool { return r == until || !r.Pruned() }); end >= 0 {
		rows = rows[:end]
	}
	for _, r := range rows[max(0, len(rows)-2):] { // a crash may leave the one before the last
		path := s.v.TombstonePaths(r)[0]
		if _, err := os.Lstat(path); err == nil {
			paths = append(paths, path)
		}
	}
	entries, _ := os.ReadDir(s.v.StatePath()) // no directory, no tombstones of format 1
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "pruned-") {
			paths = append(paths, s.v.StatePath(entry.Name()))
		}
	}
	return paths
}

// recordTombstones moves what they say into the manifest.
func (s *session) recordTombstones() error {
	if s.v.Manifest == nil {
		return nil
	}
	tombstones := s.tombstones(nil)
	if len(tombstones) == 0 {
		return nil
	}
	// A disk that is still too full must not stop the next prune from freeing more.
	if err := s.save(s.v.Manifest); isFull(err) {
		return nil
	} else if err != nil {
		return err
	}
	return s.Disk.Remove(tombstones...)
}
