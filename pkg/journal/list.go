package journal

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/discover"
	"jrnl/pkg/segment"
)

// A request is what is asked for in one directory.
type request struct {
	dir    string
	opts   Options
	all    bool
	named  map[string]bool // files that were named outright
	absent []string        // the paths of those that do not exist
	// journal, if set, is the only one asked for, even if it has no files.
	journal *discover.Known
	// only, if set, has the names to look at, in place of all in the directory.
	only []string
}

// list returns the journals that r asks for. A listing taken during a rotation or a
// compression misses or doubles segments, so it counts only if the directory was
// the same before and after.
func (r *request) list(ctx context.Context) (Selection, error) {
	for try := range 200 {
		before, err := r.readNames()
		if err != nil {
			return nil, err
		}
		found, err := r.assemble(ctx, before)
		after, readErr := r.readNames()
		if readErr != nil {
			return nil, readErr
		}
		isSteady := before.equal(after) && !slices.ContainsFunc(found, (*View).hasMoved)
		if isSteady && !errors.Is(err, ErrMoved) && !errors.Is(err, segment.ErrShrank) {
			return found, err
		}
		if err := Sleep(ctx, time.Duration(try)*100*time.Microsecond); err != nil {
			return nil, err
		}
	}
	return nil, newError(ErrMoved, "%s keeps changing, so it cannot be listed", r.dir)
}

// names are the files of a directory.
type names struct {
	sorted []string
	isLink map[string]bool
}

// equal looks only at a journal's files, since others may come and go all the time.
func (n names) equal(other names) bool {
	isOther := func(name string) bool { return !isJournalFile(name) }
	return slices.Equal(n.sorted, other.sorted) ||
		slices.Equal(slices.DeleteFunc(slices.Clone(n.sorted), isOther), slices.DeleteFunc(other.sorted, isOther))
}

func (r *request) readNames() (names, error) {
	n := names{isLink: map[string]bool{}}
	add := func(name string, mode fs.FileMode) {
		if mode&fs.ModeSymlink != 0 {
			n.isLink[name] = true
		}
		if mode.IsRegular() || n.isLink[name] && !isDir(filepath.Join(r.dir, name)) {
			n.sorted = append(n.sorted, name)
		}
	}
	singly := slices.AppendSeq(slices.Clone(r.only), maps.Keys(r.named))
	if r.journal != nil {
		singly = append(singly, r.journal.Active)
	}
	if r.only == nil {
		entries, err := os.ReadDir(r.dir)
		mayGoWithout := r.opts.NoSealed && !r.all && errors.Is(err, fs.ErrPermission)
		if err != nil && !mayGoWithout {
			return n, err
		}
		for _, entry := range entries {
			if !isHidden(entry.Name()) {
				add(entry.Name(), entry.Type())
			}
		}
		singly = slices.DeleteFunc(singly, func(name string) bool { return err == nil && !isHidden(name) })
	}
	for _, name := range singly {
		info, err := os.Lstat(filepath.Join(r.dir, name))
		if err == nil {
			add(name, info.Mode())
		} else if !isAbsent(err) {
			return n, err
		}
	}
	slices.Sort(n.sorted)
	n.sorted = slices.Compact(n.sorted)
	return n, nil
}

// hasMoved reports whether the active file or the manifest is no longer the one that was read.
func (v *View) hasMoved() bool {
	if v.manifestInfo != nil {
		info, _ := os.Stat(v.ManifestPath())
		if !os.SameFile(info, v.manifestInfo) || !info.ModTime().Equal(v.manifestInfo.ModTime()) {
			return true
		}
	}
	active := v.ActiveSegment()
	if active == nil {
		return false
	}
	info, _ := os.Stat(active.Path)
	return !active.is(info) || info.Size() < active.Size()
}

// Reopen lists the whole journal as it is now.
func (v *View) Reopen(ctx context.Context) (*View, error) { return v.reopen(ctx, nil) }

func (v *View) reopen(ctx context.Context, only []string) (*View, error) {
	if v.IsStream() {
		return nil, newError(ErrWrongPath, "%s is not a file", v.Name).withHint("save it to a file first")
	}
	known := &discover.Known{Name: v.Name, Active: filepath.Base(v.Active)}
	r := request{dir: v.Dir, opts: v.opts, journal: known, only: only}
	found, err := r.list(ctx)
	if err != nil {
		return nil, err
	}
	found[0].Link = v.Link
	return found[0], nil
}

// Refresh is Reopen for a caller that works through many journals of one directory.
// It looks only at the files that v had, and at those that jrnl would make next,
// unless those show that another tool has been at work.
func (v *View) Refresh(ctx context.Context) (*View, error) {
	if !v.isCrowded {
		return v.Reopen(ctx)
	}
	now, err := v.reopenUnlisted(ctx)
	if err != nil {
		return nil, err
	}
	files := map[fileKey]bool{}
	for _, s := range now.Segments {
		files[s.fileKey()] = true
	}
	isExplained := !slices.ContainsFunc(v.Segments, func(s *Segment) bool {
		isOurs := s.Number() > 0 || s.Row != nil && !s.name.Counts()
		return !isOurs && !files[s.fileKey()]
	})
	if !isExplained {
		return v.Reopen(ctx)
	}
	now.isCrowded = true
	return now, nil
}

// reopenUnlisted is Reopen without reading the directory. It finds no file that
// another tool has named since v was listed.
func (v *View) reopenUnlisted(ctx context.Context) (*View, error) {
	only := append(slices.Clone(v.files), filepath.Base(v.ManifestPath()))
	for {
		now, err := v.reopen(ctx, only)
		if err != nil {
			return nil, err
		}
		known := len(only)
		for next := now.NextSealedPath(); ; {
			files, err := storedAs(next)
			if err != nil {
				return nil, err
			}
			if len(files) == 0 {
				break
			}
			for _, path := range files {
				only = append(only, filepath.Base(path))
			}
			number := discover.OwnNumber(v.Name, filepath.Base(next))
			next = filepath.Join(v.Dir, discover.OwnName(v.Name, discover.NextNumber(number)))
		}
		if len(only) == known {
			return now, nil
		}
	}
}

// storedAs returns the files that have a path, plain or with a compression ending.
func storedAs(plain string) (paths []string, _ error) {
	for _, c := range segment.Compressions() {
		info, err := os.Stat(plain + c.Ext())
		if err != nil && !isAbsent(err) {
			return nil, err
		}
		if err == nil && info.Mode().IsRegular() {
			paths = append(paths, plain+c.Ext())
		}
	}
	return paths, nil
}

// Sleep waits, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
