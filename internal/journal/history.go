package journal

import (
	"cmp"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/fault"
	"jrnl/pkg/segment"
)

// A History is the journals that some paths name, in the order of their first entries.
type History []*Journal

// Close closes every journal.
func (h History) Close() {
	for _, j := range h {
		j.Close()
	}
}

// Parts returns all of the history, in order.
func (h History) Parts() (parts []Part) {
	for _, j := range h {
		for _, s := range j.Segments {
			parts = append(parts, Part{Segment: s})
		}
	}
	return parts
}

// Size returns the stored size of all segments.
func (h History) Size() (size int64) {
	for _, p := range h.Parts() {
		size += p.Size()
	}
	return size
}

// withoutStrays drops the files that rotate --to has put into another directory,
// and that were found there as well as through their manifest.
func (h History) withoutStrays() History {
	moved := map[string][]*Segment{}
	for _, p := range h.Parts() {
		if p.Listed != nil && filepath.Dir(p.Path) != filepath.Clean(p.Journal.Dir) {
			moved[filepath.Base(p.Path)] = append(moved[filepath.Base(p.Path)], p.Segment)
		}
	}
	return slices.DeleteFunc(h, func(j *Journal) bool {
		j.Segments = slices.DeleteFunc(j.Segments, func(s *Segment) bool {
			isStray := s.Listed == nil && slices.ContainsFunc(moved[filepath.Base(s.Path)], func(listed *Segment) bool { return listed.is(s.info) })
			if isStray {
				s.release()
			}
			return isStray
		})
		return len(j.Segments) == 0 && j.Manifest == nil && j.BadManifest == nil
	})
}

func (h History) sort() {
	if len(h) < 2 {
		return
	}
	first := make(map[*Journal]int64, len(h))
	for _, j := range h {
		first[j] = j.firstTimestamp()
	}
	slices.SortStableFunc(h, func(a, b *Journal) int { return cmp.Compare(first[a], first[b]) })
}

func (j *Journal) firstTimestamp() int64 {
	for _, s := range j.Segments {
		if t := s.FirstTimestamp(); t != math.MaxInt64 {
			return t
		}
	}
	return math.MaxInt64
}

// One returns the only journal of h, for a job that cannot take several.
func (h History) One() (*Journal, error) {
	if len(h) > 1 {
		return nil, h.askForOne("this needs one journal, and there are %d", len(h))
	}
	return h[0], nil
}

// Whole is One for a job that follows a journal, and so cannot take a part of one.
// A lone file whose name only looks sealed counts as an active file.
func (h History) Whole() (*Journal, error) {
	j, err := h.One()
	if err != nil || !j.Partial {
		return j, err
	}
	s := j.Segments[0]
	if len(j.Segments) > 1 || !s.Sealed && j.Omitted > 0 || s.IsStream() || s.Listed != nil || s.Number() > 0 || s.Path != s.PlainPath() {
		return nil, fault.Usage.New("this needs a whole journal, and not just %s", s.Path).WithHint("name its active file or its directory, without --no-sealed")
	}
	defer j.Close()
	return At(s.Path)
}

// CheckSequential fails if the journals overlap in time, so that reading one
// after another would not give the order in which things happened.
func (h History) CheckSequential() error {
	for i := 1; i < len(h); i++ {
		last, err := LastEntry(h[i-1:i].Parts(), segment.Options{})
		if err != nil {
			return err
		}
		if last != nil && last.TimestampMs > h[i].firstTimestamp() {
			return h.askForOne("%s and %s overlap in time, so they have no common order", h[i-1].Path(), h[i].Path())
		}
	}
	return nil
}

func (h History) askForOne(format string, args ...any) error {
	var names []string
	for _, j := range h[:min(len(h), 8)] {
		names = append(names, fault.Word(j.Active))
	}
	return fault.Usage.New(format, args...).WithHint("name one of them: %s", strings.Join(names, ", "))
}
