package journal

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jrnl/internal/fault"
)

// A selection is what the user asked for in one directory.
type selection struct {
	all      bool
	files    map[string]bool // named outright
	journal  *Journal        // this one, even if it has no files
	noSealed bool
}

// list returns the selected journals of dir. A listing taken during a rotation
// or a compression misses or doubles segments, so it counts only if the directory
// was the same before and after its active files were opened.
func list(dir string, sel selection) (History, error) {
	for try := range 200 {
		before, err := readNames(dir)
		if err != nil {
			return nil, err
		}
		h, err := assemble(dir, before, sel)
		if after, readErr := readNames(dir); readErr != nil || slices.Equal(before, after) && !errors.Is(err, errMoved) && h.current() {
			if err = cmp.Or(err, readErr); err != nil {
				h.Close()
				return nil, err
			}
			return h, nil
		}
		h.Close()
		time.Sleep(time.Duration(try) * 100 * time.Microsecond)
	}
	return nil, fault.Busy.New("%s keeps changing, so it cannot be listed", dir).WithHint("run the command again")
}

// readNames returns the sorted names of the files in dir that may matter: other
// files may come and go all the time.
func readNames(dir string) (names []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		name := entry.Name()
		lower := strings.ToLower(name)
		// A link such as current.jsonl would read its neighbour a second time.
		if entry.Type()&^os.ModeSymlink != 0 || strings.HasPrefix(name, ".") || !strings.Contains(lower, "json") ||
			entry.Type() != 0 && strings.Contains(neighbour(filepath.Join(dir, name)), "json") {
			continue
		}
		names = append(names, name)
	}
	return names, err
}

// neighbour returns the name of the file that path is a link to, if that is in the same directory.
func neighbour(path string) string {
	if info, _ := os.Lstat(path); info == nil || info.Mode()&os.ModeSymlink == 0 {
		return ""
	}
	target, err := filepath.EvalSymlinks(path)
	here, _ := os.Stat(filepath.Dir(path)) // nil is no match
	if there, _ := os.Stat(filepath.Dir(target)); err != nil || !os.SameFile(here, there) || filepath.Base(target) == filepath.Base(path) {
		return ""
	}
	return filepath.Base(target)
}

// current reports whether the active files and manifests are still the ones that were read.
func (h History) current() bool {
	for _, j := range h {
		if info, _ := os.Stat(j.ManifestPath()); (info == nil) != (j.manifestInfo == nil) ||
			info != nil && (!os.SameFile(info, j.manifestInfo) || !info.ModTime().Equal(j.manifestInfo.ModTime())) {
			return false
		}
		if active := j.ActiveSegment(); active != nil && active.info != nil {
			if info, _ := os.Stat(active.Path); !active.is(info) {
				return false
			}
		}
	}
	return true
}
