package journal

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/discover"
	"jrnl/internal/shell"
	"jrnl/pkg/segment"
)

// crowded is the number of other files from which listing a directory again costs too much.
const crowded = 64

// An assembly makes views of one listing of a directory.
type assembly struct {
	*request
	ctx       context.Context
	names     names
	known     []discover.Known
	backups   map[string]bool
	manifests map[string]*View // with nothing but what reading the manifest gave, by name
	errs      map[string]error // from that
}

func (r *request) assemble(ctx context.Context, n names) (Selection, error) {
	a := &assembly{request: r, ctx: ctx, names: n, manifests: map[string]*View{}, errs: map[string]error{}}
	a.backups = map[string]bool{}
	for _, file := range n.sorted {
		if name, isManifest := strings.CutSuffix(file, discover.ManifestExt); isManifest {
			a.readManifest(name)
		}
	}
	if r.journal != nil && !slices.ContainsFunc(a.known, func(k discover.Known) bool { return k.Name == r.journal.Name }) {
		a.known = append(a.known, *r.journal)
	}
	for {
		learnt := len(a.known) + len(a.backups)
		found, err := a.views()
		if err != nil || len(a.known)+len(a.backups) == learnt {
			return found, err
		}
	}
}

// views adds to a.known or a.backups if the entries contradict the grouping. Its result is then of no use.
func (a *assembly) views() (found Selection, _ error) {
	groups := discover.Groups(a.names.sorted, a.known, a.named, a.backups)
	if err := a.findBackups(groups); err != nil {
		return nil, err
	}
	for _, g := range groups {
		keep, isWanted := a.wants(g)
		if !isWanted {
			continue
		}
		if err := a.errs[g.Name]; err != nil {
			return nil, movedIfAbsent(filepath.Join(a.dir, g.Name+discover.ManifestExt), err)
		}
		maySplit := !g.HasActive && a.manifests[g.Name] == nil && len(g.Sealed) > 1 &&
			!slices.ContainsFunc(g.Sealed, func(f discover.File) bool { return f.Style != discover.Counter })
		if keep != nil && maySplit {
			if _, err := a.view(g, nil); err != nil {
				return nil, err
			}
		}
		v, err := a.view(g, keep)
		if err != nil {
			return nil, err
		}
		found = append(found, v)
	}
	return found, nil
}

// findBackups looks at each file such as app-1.jsonl that counts as a journal of its own
// only because of a neighbour such as app-1.jsonl.20270102. A mere copy is no such reason.
func (a *assembly) findBackups(groups []*discover.Group) error {
	isWanted := map[string]bool{}
	for _, g := range groups {
		_, isWanted[g.Name] = a.wants(g)
	}
	for _, g := range groups {
		if !g.HasActive || g.IsKnown || len(g.Sealed) == 0 {
			continue
		}
		name := discover.Parse(g.Active)
		isOuterWanted, hasOuter := isWanted[name.Journal]
		if !name.IsSealed() || !hasOuter || !isOuterWanted && !isWanted[g.Name] {
			continue
		}
		v, err := a.view(g, nil)
		if err != nil {
			return err
		}
		for i := 0; i < len(g.Sealed) && len(v.Sealed()) == 0; i++ {
			a.backups[g.Sealed[i].File] = true
		}
	}
	return nil
}

// wants reports whether a journal is asked for and, if only some of its files are, which.
func (r *request) wants(g *discover.Group) (keep func(file string) bool, isWanted bool) {
	isNamed := func(file string) bool { return r.named[file] }
	hasNamed := slices.ContainsFunc(g.Sealed, func(f discover.File) bool { return r.named[f.File] })
	switch {
	case r.journal != nil:
		return nil, g.Name == r.journal.Name
	case !r.all && !r.named[g.Active] && !r.named[g.Name+discover.ManifestExt]:
		return isNamed, hasNamed
	case r.opts.NoSealed:
		return func(file string) bool { return file == g.Active || r.named[file] }, g.HasActive || hasNamed
	}
	return nil, true
}

func (a *assembly) readManifest(name string) {
	v := &View{Dir: a.dir, Name: name}
	v.manifestInfo, _ = os.Stat(v.ManifestPath()) // reading it meets the same error
	m, err := ReadManifest(v.ManifestPath())
	known := discover.Known{Name: name, Active: name + ".jsonl"}
	if bad, isBad := errors.AsType[*Finding](err); isBad {
		v.add(bad)
	} else {
		v.Manifest, a.errs[name] = m, err
	}
	if m == nil {
		known.Active = a.activeOf(name)
	} else if former := discover.Stem(m.Active); former != name && m.Active != name && !a.rename(v, former) {
		return
	}
	for _, r := range v.rows() {
		if !r.Pruned() && path.Base(r.File) == r.File {
			known.Listed = append(known.Listed, r.File)
		}
	}
	if m != nil {
		known.Active = m.Active
	}
	a.known, a.manifests[name] = append(a.known, known), v
}

// activeOf guesses the active file of a journal whose manifest cannot be read.
func (a *assembly) activeOf(name string) string {
	from, _ := slices.BinarySearch(a.names.sorted, name)
	for _, file := range a.names.sorted[from:] {
		if !strings.HasPrefix(file, name) {
			break
		}
		if discover.Stem(file) == name {
			return file
		}
	}
	return name + ".jsonl"
}

// rename gives a manifest the names that its journal has now. It reports false if
// the manifest is only a copy, which stands beside the journal's own.
func (a *assembly) rename(v *View, former string) bool {
	has := func(file string) bool {
		_, found := slices.BinarySearch(a.names.sorted, file)
		return found
	}
	renamed := func(file string) string {
		if discover.HasStem(file, former) {
			return v.Name + strings.TrimPrefix(file, former)
		}
		return file
	}
	m := v.Manifest
	if has(former+discover.ManifestExt) && !has(renamed(m.Active)) {
		return false
	}
	m.Active = renamed(m.Active)
	for _, r := range m.Segments {
		keptItsName := slices.ContainsFunc(segment.Compressions(), func(c segment.Compression) bool {
			return has(r.File+c.Ext()) && !has(renamed(r.File)+c.Ext())
		})
		if !keptItsName {
			r.File = renamed(r.File)
		}
	}
	state := (&View{Dir: v.Dir, Name: former}).StatePath()
	entries, _ := os.ReadDir(state) // no directory, no state
	if has(former + discover.ManifestExt) {
		return true
	}
	v.FormerIndexes = filepath.Join(state, IndexDir)
	if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.IsDir() && e.Name() != IndexDir }) {
		const message = "the journal was renamed from %s, and its outboxes or originals are still in %s"
		v.add(newFinding(BadManifest, SeverityError, v.ManifestPath(), message, former, state).
			withHint("mkdir -p %[2]s && mv %[1]s/* %[2]s", shell.Path(state), shell.Path(v.StatePath())))
	}
	return true
}

// view makes the view of a group, or of those of its files that keep picks.
func (a *assembly) view(g *discover.Group, keep func(file string) bool) (*View, error) {
	v := &View{Dir: a.dir, Name: g.Name, Active: filepath.Join(a.dir, g.Active), Partial: keep != nil, opts: a.opts}
	if read := a.manifests[g.Name]; read != nil {
		v.Manifest, v.manifestInfo, v.Findings = read.Manifest, read.manifestInfo, slices.Clone(read.Findings)
	}
	files := &arrangement{View: v, ctx: a.ctx}
	newSegment := func(file string, name discover.Name) *Segment {
		v.files = append(v.files, file)
		if keep != nil && !keep(file) {
			v.Omitted++
			return nil
		}
		path := filepath.Join(a.dir, file)
		return &Segment{View: v, Path: path, Sealed: file != g.Active, name: name, isLink: a.names.isLink[file]}
	}
	if g.HasActive {
		files.active = newSegment(g.Active, discover.Name{Journal: g.Name, Style: discover.Active})
	}
	for _, f := range g.Sealed {
		if s := newSegment(f.File, f.Name); s != nil {
			files.sealed = append(files.sealed, s)
		}
	}
	for i := 0; i < len(g.Strangers) && keep == nil; i++ {
		files.strangers = append(files.strangers, newSegment(g.Strangers[i], discover.Name{}))
	}
	v.isCrowded = len(a.names.sorted)-len(v.files) > crowded
	apart, err := files.arrange()
	for _, s := range apart {
		file := filepath.Base(s.PlainPath())
		a.known = append(a.known, discover.Known{Name: discover.Stem(file), Active: file})
	}
	return v, err
}

// movedIfAbsent tells a file that went away from a link that leads nowhere.
func movedIfAbsent(path string, err error) error {
	if !isAbsent(err) {
		return err
	}
	if info, _ := os.Lstat(path); info != nil && info.Mode()&os.ModeSymlink != 0 {
		return fmt.Errorf("%s is a link to a file that does not exist", path)
	}
	return ErrMoved
}
