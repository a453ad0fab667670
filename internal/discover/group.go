package discover

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"jrnl/pkg/segment"
)

// A Known journal is one that a manifest or the user vouches for.
type Known struct {
	Name   string
	Active string   // the name of its active file
	Listed []string // the plain names of the segments that its manifest has in the directory
}

// A Group is the files of one directory that have to do with one journal.
type Group struct {
	Name      string
	Active    string // the name of the active file, which need not exist
	HasActive bool
	Sealed    []File
	// Strangers start with the journal's stem, but are named as no segment is.
	Strangers []string
	IsKnown   bool
}

// A File is a sealed segment, as far as its name tells.
type File struct {
	File string
	Name
}

// Groups takes the sorted names of a directory's files, and parts them into journals, in the order of
// their names. A file that was named outright is an active file if it is no segment.
// Backups are files that have proved to be no segment, whatever their names say.
func Groups(files []string, known []Known, named, backups map[string]bool) []*Group {
	g := grouping{groups: map[string]*Group{}, actives: map[string]*Group{}, listed: map[string]*Group{}}
	for _, k := range known {
		group := g.group(k.Name)
		group.Active, group.IsKnown, g.actives[k.Active] = k.Active, true, group
		for _, file := range k.Listed {
			g.listed[file] = group
		}
	}
	// Beside web-01.jsonl.1, web-01.jsonl is an active file and not the first segment of web.
	names, vouched := make([]Name, len(files)), map[string]bool{}
	for i, file := range files {
		if names[i] = Parse(file); backups[file] || g.isOfSegment(names[i], files) {
			names[i] = Name{Journal: file}
		}
		vouched[names[i].Journal] = vouched[names[i].Journal] || names[i].Style > Bare
	}
	var strangers []string
	for i, file := range files {
		n := names[i]
		plain, _ := segment.SplitExt(file)
		switch stem := Stem(file); {
		case strings.HasSuffix(file, ManifestExt):
		case g.actives[file] != nil:
			g.actives[file].HasActive = true
		case g.listed[plain] != nil:
			g.listed[plain].addSealed(file, n)
		case g.actives[plain] != nil:
			g.actives[plain].addSealed(file, Name{})
		case n.Style == Foreign && !named[file]:
			strangers = append(strangers, file)
		case !n.IsSealed() || vouched[stem] || g.groups[stem] != nil && g.groups[stem].IsKnown:
			g.addActive(stem, file)
		default:
			g.group(n.Journal).addSealed(file, n)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(g.groups)) {
		if file := g.groups[name].leftover(); file != "" && !named[file] && g.ownerOf(file, len(name)-1) != nil {
			delete(g.groups, name)
			strangers = append(strangers, file)
		}
	}
	for _, file := range strangers {
		if owner := g.ownerOf(file, len(file)); owner != nil {
			owner.Strangers = append(owner.Strangers, file)
		}
	}
	return slices.SortedFunc(maps.Values(g.groups), func(a, b *Group) int { return strings.Compare(a.Name, b.Name) })
}

// isOfSegment reports whether a name such as app.1.jsonl.20270102 is made from that of
// a segment of app.jsonl. Unlike the 1 in web-1, one after a dot is never a host's.
func (g *grouping) isOfSegment(n Name, files []string) bool {
	if n.Style <= Own || g.groups[n.Journal] != nil {
		return false
	}
	inner := parseStem(n.Journal)
	_, hasActive := slices.BinarySearch(files, inner.Journal+".jsonl")
	return inner.IsSealed() && hasActive && strings.HasPrefix(n.Journal, inner.Journal+".")
}

type grouping struct {
	groups  map[string]*Group // by name
	actives map[string]*Group // known ones, by active file
	listed  map[string]*Group // known ones, by segment
}

func (g *grouping) group(name string) *Group {
	if g.groups[name] == nil {
		g.groups[name] = &Group{Name: name, Active: name + ".jsonl"}
	}
	return g.groups[name]
}

func (g *grouping) addActive(stem, file string) {
	group := g.group(stem)
	if group.HasActive || group.IsKnown { // app.jsonl and app.ndjson are two journals
		group = g.group(file)
	}
	group.Active, group.HasActive = file, true
}

func (g *Group) addSealed(file string, n Name) {
	if n.Journal != g.Name || !n.IsSealed() {
		n = Name{Journal: g.Name, Style: Bare}
	}
	g.Sealed = append(g.Sealed, File{file, n})
}

// ownerOf returns the journal with the longest stem that a file starts with, up to that length, or nil.
func (g *grouping) ownerOf(file string, length int) *Group {
	for end := length; end > 0; end-- {
		if group := g.groups[file[:end]]; group != nil && HasStem(file, group.Name) {
			return group
		}
	}
	return nil
}

var setAsideRE = regexp.MustCompile(`(?i)[-_. ](?:old|bak|backup|copy|orig|prev|previous|saved)$`)

// leftover returns a journal's only file if no application would write it, as with
// app-june.jsonl.gz and app.old.jsonl, and else "".
func (g *Group) leftover() string {
	switch {
	case g.IsKnown:
	case !g.HasActive && len(g.Sealed) == 1 && g.Sealed[0].Style == Bare:
		return g.Sealed[0].File
	case g.HasActive && len(g.Sealed) == 0 && setAsideRE.MatchString(g.Name):
		return g.Active
	}
	return ""
}
