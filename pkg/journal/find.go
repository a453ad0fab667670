package journal

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/discover"
)

// Find lists the journals that paths name. Finding none is an error.
func Find(ctx context.Context, paths []string, opts Options) (Selection, error) {
	f := finder{Options: opts, requests: map[string]*request{}}
	for _, path := range paths {
		if err := f.add(path); err != nil {
			return nil, err
		}
	}
	sel, err := f.list(ctx)
	if err == nil {
		sel, err = sel.followLinks(ctx)
	}
	sel = sel.withoutStrays()
	if err == nil {
		sel, err = sel.Distinct(ctx, opts.Copies)
	}
	if err != nil {
		return nil, err
	}
	sel.sort(ctx)
	sel = append(sel, f.streams...)
	return sel, f.explain(len(sel), paths)
}

// At lists the journal whose active file is at path, whatever its name and
// whether or not it exists.
func At(ctx context.Context, path string, opts Options) (*View, error) {
	file := filepath.Base(path)
	v := &View{Dir: filepath.Dir(path), Name: discover.Stem(file), Active: filepath.Clean(path), opts: opts}
	if _, err := os.Stat(v.Dir); isAbsent(err) {
		return v, nil
	}
	listed, err := v.Reopen(ctx)
	if err != nil || listed.Active == v.Active {
		return listed, err
	}
	v.Name = file // the other is app.jsonl's, and this is app.ndjson
	return v.Reopen(ctx)
}

type finder struct {
	Options
	requests   map[string]*request // by resolved path, so that nothing is read twice
	inOrder    []*request
	streams    Selection
	passedOver []string // subdirectories that hold journals
	linkedDirs []string
}

func (f *finder) requestIn(dir string) *request {
	if f.requests[dir] == nil {
		key := resolve(dir)
		if f.requests[key] == nil {
			f.requests[key] = &request{dir: dir, opts: f.Options, named: map[string]bool{}}
			f.inOrder = append(f.inOrder, f.requests[key])
		}
		f.requests[dir] = f.requests[key]
	}
	return f.requests[dir]
}

// resolve returns the one name of a file, as far as that can be told.
func resolve(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		path = abs
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	return path
}

func (f *finder) add(path string) error {
	if path == "-" && f.Stdin != nil {
		f.streams = append(f.streams, Stream("<stdin>", f.Stdin, f.ReadOptions))
		return nil
	}
	info, err := os.Stat(path)
	isDescriptor := strings.HasPrefix(path, "/dev/fd/") || path == "/dev/stdin"
	switch {
	case isAbsent(err):
		// A rotation that was killed may have left the journal without this file.
		if dir, _ := os.Stat(filepath.Dir(path)); dir == nil || !dir.IsDir() {
			return doesNotExist(path)
		}
		r := f.requestIn(filepath.Dir(path))
		r.named[filepath.Base(path)], r.absent = true, append(r.absent, path)
	case err != nil:
		return err
	case info.IsDir():
		return f.addDir(filepath.Clean(path))
	case info.Mode().IsRegular() && !isDescriptor:
		f.requestIn(filepath.Dir(path)).named[filepath.Base(path)] = true
	default:
		pipe, err := os.Open(path)
		if err != nil {
			return err
		}
		f.streams = append(f.streams, Stream(path, pipe, f.ReadOptions))
	}
	return nil
}

func doesNotExist(path string) error { return newError(ErrNoJournal, "%s does not exist", path) }

func (f *finder) addDir(root string) error {
	f.requestIn(root).all = true
	// The separator makes a root that is a link count as its directory.
	return filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		dir := filepath.Dir(path)
		switch {
		case err != nil && (f.Recursive || path == root):
			return err
		case err != nil || path == root:
			return nil //nolint:nilerr // a subdirectory that was not asked for may be unreadable
		case entry.IsDir() && (isHidden(entry.Name()) || !f.Recursive && dir != root):
			return fs.SkipDir
		case entry.IsDir() || isHidden(entry.Name()):
		case f.Recursive && entry.Type()&fs.ModeSymlink != 0 && isDir(path):
			f.linkedDirs = append(f.linkedDirs, path)
		case dir == root || !isJournalFile(entry.Name()):
		case f.Recursive:
			f.requestIn(dir).all = true
		default:
			f.passedOver = append(f.passedOver, dir)
			return fs.SkipDir
		}
		return nil
	})
}

func isHidden(name string) bool { return strings.HasPrefix(name, ".") }

func isDir(path string) bool {
	info, _ := os.Stat(path)
	return info != nil && info.IsDir()
}

func isJournalFile(name string) bool {
	return strings.HasSuffix(name, discover.ManifestExt) || discover.Parse(name).Style != discover.Foreign
}

func (f *finder) list(ctx context.Context) (sel Selection, _ error) {
	for _, r := range f.inOrder {
		found, err := r.list(ctx)
		if err != nil {
			return nil, err
		}
		for _, path := range r.absent {
			if !slices.ContainsFunc(found, func(v *View) bool { return v.isRotating(filepath.Base(path)) }) {
				return nil, doesNotExist(path)
			}
		}
		sel = append(sel, found...)
	}
	return sel, nil
}

// explain notes what was passed over, or says why nothing was found.
func (f *finder) explain(found int, paths []string) error {
	passedOver := strings.Join(f.passedOver, ", ")
	for _, dir := range f.linkedDirs {
		if r := f.requests[resolve(dir)]; f.Note != nil && (r == nil || !r.all) {
			f.Note(fmt.Sprintf("%s is a link to a directory, which -r does not follow; name it to have it read", dir))
		}
	}
	if found > 0 {
		if passedOver != "" && f.Note != nil {
			f.Note("not read without -r, though they hold journals: " + passedOver)
		}
		return nil
	}
	err := newError(ErrNoJournal, "no journal in %s", strings.Join(paths, ", "))
	switch {
	case passedOver == "":
		return err.withHint("journal files end in .jsonl or .ndjson; name any other file outright")
	case f.Note == nil:
		return err.withHint("these subdirectories hold journals: %s", passedOver)
	}
	return err.withHint("-r adds subdirectories; these hold journals: %s", passedOver)
}
