package render

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"jrnl/internal/filter"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A Place is where an entry is stored.
type Place struct {
	Journal, File string
	Line          int64
}

// Shows reports whether the fields include one of those parts of a place: journal, file or line.
func (p *EntryPrinter) Shows(parts ...string) bool {
	return slices.ContainsFunc(p.Fields, func(f filter.Field) bool { return slices.Contains(parts, f.Place()) })
}

// appendPlace appends a part of the place as JSON.
func (b *Batch) appendPlace(dst []byte, part string) []byte {
	switch part {
	case "journal":
		return logentry.AppendString(dst, []byte(b.Place.Journal))
	case "file":
		return logentry.AppendString(dst, []byte(b.Place.File))
	}
	return strconv.AppendInt(dst, b.Place.Line, 10)
}

func (b *Batch) label() string { return cmp.Or(b.Labels[b.Place.Journal], b.Place.Journal) }

// Labels returns a short name for each journal, by the path of its active file: its name if those
// differ, or else the part of its directory or its path that does.
func Labels(sel journal.Selection) map[string]string {
	var names, dirs, paths []string
	for _, v := range sel {
		names, dirs, paths = append(names, v.Name), append(dirs, v.Dir), append(paths, v.Active)
	}
	labels := map[string]string{}
	for _, choice := range [][]string{names, withoutShared(dirs), withoutShared(paths)} {
		for i, path := range paths {
			labels[path] = choice[i]
		}
		if len(slices.Compact(slices.Sorted(slices.Values(choice)))) == len(choice) {
			break
		}
	}
	return labels
}

// withoutShared drops the elements with which all paths start or end, but leaves one.
func withoutShared(paths []string) []string {
	split := make([][]string, len(paths))
	for i, path := range paths {
		split[i] = strings.Split(filepath.ToSlash(filepath.Clean(path)), "/")
	}
	for range 2 { // once from each end
		differs := func(elements []string) bool { return len(elements) < 2 || elements[0] != split[0][0] }
		for len(split) > 0 && !slices.ContainsFunc(split, differs) {
			for i := range split {
				split[i] = split[i][1:]
			}
		}
		for _, elements := range split {
			slices.Reverse(elements)
		}
	}
	short := make([]string, len(paths))
	for i, elements := range split {
		short[i] = strings.Join(elements, "/")
	}
	return short
}
