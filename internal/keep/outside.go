package keep

import (
	"os"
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

// realPath returns an absolute path without links, as far as they can be followed.
func realPath(path string) string {
	// filepath.Abs would take .. from the links by which the shell has come here.
	if here, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = here + string(filepath.Separator) + path
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Clean(path)
}

// realDir returns the realPath of the directory in which a file is, or would be made.
func realDir(path string) string {
	dir, _ := filepath.Split(path)
	return realPath(dir)
}

func isUnder(path, dir string) bool {
	rel, err := filepath.Rel(realPath(dir), path)
	return err == nil && filepath.IsLocal(rel)
}
