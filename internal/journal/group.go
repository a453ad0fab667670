package journal

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/pkg/segment"
)

// A grouping sorts one directory's files into journals, by names and manifests alone.
type grouping struct {
	dir      string
	journals map[string]*Journal
	claims   map[string]*Journal // by the file's path without a compression ending
	errs     map[*Journal]error
}

func (g *grouping) journal(name string) *Journal {
	if g.journals[name] == nil {
		g.journals[name] = &Journal{Dir: g.dir, Name: name, Active: filepath.Join(g.dir, name+".jsonl")}
	}
	return g.journals[name]
}

func assemble(dir string, names []string, sel selection) (h History, err error) {
	g := grouping{dir, map[string]*Journal{}, map[string]*Journal{}, map[*Journal]error{}}
	named := maps.Clone(sel.files)
	if sel.journal != nil {
		g.journal(sel.journal.Name).Active = sel.journal.Active
		if info, _ := os.Stat(sel.journal.Active); info != nil {
			named = map[string]bool{filepath.Base(sel.journal.Active): true}
		}
	}
	for _, file := range names {
		if name, ok := strings.CutSuffix(file, manifestExt); ok {
			g.readManifest(name)
		} else if n, isSegment := parseName(file); isSegment && n.style != activeStyle && n.style != bareStyle {
			g.journal(n.journal)
		}
	}
	known := maps.Clone(g.journals)
	for _, j := range known {
		if _, isListed := slices.BinarySearch(names, filepath.Base(j.Active)); !isListed {
			if info, _ := os.Stat(j.Active); info != nil {
				names = append(slices.Clip(names), filepath.Base(j.Active))
			}
		}
	}
	names = slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Clip(names), maps.Keys(named)))))
	for _, file := range names {
		g.place(file, named[file], known)
	}
	for _, name := range slices.Sorted(maps.Keys(g.journals)) {
		j := g.journals[name]
		keep, wanted := sel.of(j)
		if !wanted {
			continue
		}
		h = append(h, j)
		if err := errors.Join(g.errs[j], j.arrange(keep)); err != nil {
			return h, err
		}
	}
	return h, nil
}

// of reports whether j is selected and, if only some of its files are, which.
func (sel selection) of(j *Journal) (keep func(*Segment) bool, wanted bool) {
	isNamed := func(s *Segment) bool { return sel.files[filepath.Base(s.Path)] }
	switch {
	case sel.journal != nil:
		return nil, j.Name == sel.journal.Name
	case !sel.all && !sel.files[filepath.Base(j.Active)] && !sel.files[j.Name+manifestExt]:
		return isNamed, slices.ContainsFunc(j.Segments, isNamed)
	case sel.noSealed:
		keep = func(s *Segment) bool { return !s.Sealed || isNamed(s) }
		return keep, slices.ContainsFunc(j.Segments, keep)
	}
	return nil, len(j.Segments) > 0 || j.Manifest != nil || j.BadManifest != nil
}

func (g *grouping) readManifest(name string) {
	j := g.journal(name)
	j.manifestInfo, _ = os.Stat(j.ManifestPath()) // reading it meets the same error
	m, err := ReadManifest(j.ManifestPath())
	if bad, ok := errors.AsType[*ManifestError](err); ok {
		j.BadManifest = bad
		return
	}
	if j.Manifest, g.errs[j] = m, err; err != nil {
		return
	}
	j.Active = filepath.Join(g.dir, m.Active)
	for _, r := range m.Segments {
		if !r.Pruned() {
			g.claims[j.RecordPath(r)] = j
		}
	}
}

// RecordPath returns where the manifest says that a segment is, less any compression ending.
func (j *Journal) RecordPath(r *Record) string {
	if filepath.IsAbs(r.File) {
		return r.File
	}
	return filepath.Join(j.Dir, filepath.FromSlash(r.File))
}

// place adds a file to its journal. known has the journals that a manifest or a
// sealed segment vouches for: beside web-01.jsonl.1, web-01.jsonl is an active file.
func (g *grouping) place(file string, isNamed bool, known map[string]*Journal) {
	if strings.HasSuffix(file, manifestExt) {
		return
	}
	path := filepath.Join(g.dir, file)
	plain, _ := segment.SplitExt(path)
	n, isSegment := parseName(file)
	j := g.claims[plain]
	switch owner := known[stem(file)]; {
	case j != nil:
		if n.journal != j.Name || n.style == activeStyle {
			n.style = bareStyle
		}
	case owner != nil && (isSegment || owner.Active == path || isNamed):
		j, n.style = owner, activeStyle
	case !isSegment && !isNamed:
		return
	default:
		j = g.journal(n.journal)
	}
	if n.style == activeStyle {
		// app.jsonl and app.ndjson are two journals.
		if slices.ContainsFunc(j.Segments, func(s *Segment) bool { return !s.Sealed }) || j.Active != path && j.Manifest != nil {
			j = g.journal(file)
		}
		j.Active = path
	}
	j.Segments = append(j.Segments, &Segment{Journal: j, Path: path, Sealed: n.style != activeStyle, name: n})
}
