package keep

import (
	"path/filepath"

	"jrnl/internal/exit"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
)

// checkInside refuses to delete or replace a segment that lies outside the journal's
// directory and the Archive. A copy of a directory leads to the original's data, and
// so does a link.
func (s *session) checkInside(seg *journal.Segment) error {
	if seg.Missing {
		return nil
	}
	home := s.v.Dir
	if s.v.Link != "" {
		home = filepath.Dir(s.v.Link)
	}
	path := realPath(seg.Path)
	if isUnder(path, home) || s.Archive != "" && isUnder(path, s.Archive) {
		return nil
	}
	return exit.PendingChanges.New("%s lies outside the journal's directory, at %s, so it remains", seg.Path, path).
		WithHint("if no other journal needs it, add --archive %s", shell.Path(filepath.Dir(path)))
}

func realPath(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}

func isUnder(path, dir string) bool {
	rel, err := filepath.Rel(realPath(dir), path)
	return err == nil && filepath.IsLocal(rel)
}
