package journal

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"jrnl/internal/fault"
	"jrnl/pkg/segment"
)

// FindOptions say what paths mean.
type FindOptions struct {
	Recursive bool // a directory includes its subdirectories
	NoSealed  bool // an active file stands for itself alone
	Stdin     io.Reader
	Note      func(string) // nil where the user cannot ask for Recursive
}

// Find lists the journals that paths name. Finding none is an error.
func Find(paths []string, opts FindOptions) (h History, err error) {
	defer func() {
		if err != nil {
			h.Close()
		}
	}()
	f := finder{FindOptions: opts, selections: map[string]*dirSelection{}}
	for _, path := range paths {
		if err := f.add(path); err != nil {
			return f.streams, err
		}
	}
	for _, d := range f.dirs {
		found, err := list(d.path, d.selection)
		if h = append(h, found...); err != nil {
			return append(h, f.streams...), err
		}
	}
	h = h.withoutStrays()
	h.sort()
	h = append(h, f.streams...)
	passedOver := strings.Join(f.passedOver, ", ")
	if len(h) == 0 {
		err := fault.NoJournal.New("no journal in %s", strings.Join(paths, ", "))
		if passedOver != "" && opts.Note == nil {
			return nil, err.WithHint("these subdirectories hold journals: %s", passedOver)
		} else if passedOver != "" {
			return nil, err.WithHint("-r adds subdirectories; these hold journals: %s", passedOver)
		}
		return nil, err.WithHint("journal files end in .jsonl or .ndjson; name any other file outright")
	}
	if passedOver != "" && opts.Note != nil {
		opts.Note(fmt.Sprintf("not read without -r, though they hold journals: %s", passedOver))
	}
	return h, nil
}

// At lists the journal whose active file is at path, whatever its name and
// whether or not it exists.
func At(path string) (*Journal, error) {
	j := &Journal{Dir: filepath.Dir(path), Name: stem(filepath.Base(path)), Active: filepath.Clean(path)}
	if _, err := os.Stat(j.Dir); isAbsent(err) {
		return j, nil
	}
	listed, err := j.Relist()
	if err != nil || listed.Active == j.Active {
		return listed, err
	}
	listed.Close() // it is app.jsonl's, and this is app.ndjson
	j.Name = filepath.Base(path)
	return j.Relist()
}

type finder struct {
	FindOptions
	selections map[string]*dirSelection // by resolved path, so that nothing is read twice
	dirs       []*dirSelection
	streams    History
	passedOver []string
}

type dirSelection struct {
	path string
	selection
}

func (f *finder) selectIn(dir string) *dirSelection {
	key := dir
	if f.selections[key] == nil {
		if abs, err := filepath.Abs(dir); err == nil {
			if key, err = filepath.EvalSymlinks(abs); err != nil {
				key = abs
			}
		}
	}
	d := f.selections[key]
	if d == nil {
		d = &dirSelection{dir, selection{files: map[string]bool{}, noSealed: f.NoSealed}}
		f.dirs = append(f.dirs, d)
	}
	f.selections[key], f.selections[dir] = d, d
	return d
}

func (f *finder) add(path string) error {
	if path == "-" {
		f.streams = append(f.streams, Stream("<stdin>", f.Stdin))
		return nil
	}
	info, err := os.Stat(path)
	switch {
	case isAbsent(err):
		return fault.NoJournal.New("%s does not exist", path)
	case err != nil:
		return err
	case info.IsDir():
		return f.addDir(filepath.Clean(path))
	case info.Mode().IsRegular() && !strings.HasPrefix(path, "/dev/fd/") && path != "/dev/stdin":
		f.selectIn(filepath.Dir(path)).files[cmp.Or(neighbour(path), filepath.Base(path))] = true
		return nil
	}
	j, err := Alone(path)
	if err == nil {
		f.streams = append(f.streams, j)
	}
	return err
}

// Alone returns a journal of just that file, whatever stands beside it.
func Alone(path string) (*Journal, error) {
	file, err := segment.Open(path)
	if err != nil {
		return nil, err
	}
	return single(file), nil
}

// Stream returns a journal that reads r once.
func Stream(name string, r io.Reader) *Journal { return single(segment.NewStream(name, r)) }

func single(file *segment.File) *Journal {
	j := &Journal{Dir: filepath.Dir(file.Path), Name: file.Path, Active: file.Path, Partial: true}
	j.Segments = []*Segment{{Journal: j, Path: file.Path, file: file}}
	return j
}

func (f *finder) addDir(root string) error {
	f.selectIn(root).all = true
	// The separator makes a root that is a link count as its directory.
	return filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		path = filepath.Clean(path)
		dir := filepath.Dir(path)
		switch {
		case err != nil && (f.Recursive || path == root):
			return err
		case err != nil || path == root:
			return nil //nolint:nilerr // a subdirectory that was not asked for may be unreadable
		case entry.IsDir():
			if strings.HasPrefix(entry.Name(), ".") || !f.Recursive && dir != root {
				return fs.SkipDir
			}
			return nil
		case dir == root:
			return nil
		}
		if _, isSegment := parseName(entry.Name()); !isSegment && !strings.HasSuffix(path, manifestExt) {
			return nil
		}
		if f.Recursive {
			f.selectIn(dir).all = true
			return nil
		}
		f.passedOver = append(f.passedOver, dir)
		return fs.SkipDir
	})
}
