package journal

import (
	"fmt"
	"path/filepath"
	"slices"

	"jrnl/internal/fault"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// The damage that shows only in a whole journal.
const (
	SegmentMissing logentry.Code = "segment-missing"
	SegmentChanged logentry.Code = "segment-changed"
	BadManifest    logentry.Code = "bad-manifest"
)

// A Position is where a line starts. Line counts from 1, and is 0 if it is not
// known. Offset counts uncompressed bytes.
type Position struct {
	Path   string
	Line   int64
	Offset int64
}

func (p Position) String() string {
	switch {
	case p.Line > 0:
		return fmt.Sprintf("%s:%d", p.Path, p.Line)
	case p.Offset > 0:
		return fmt.Sprintf("%s at byte %d", p.Path, p.Offset)
	}
	return p.Path
}

// A Problem is damage, and where it is.
type Problem struct {
	Position
	*logentry.Damage
	Journal *Journal
}

func (p *Problem) Error() string { return fmt.Sprintf("%s: %s", p.Position, p.Damage.Error()) }

// Fault returns the problem as an error that ends a command.
func (p *Problem) Fault() *fault.Error {
	return &fault.Error{Kind: fault.Damage, Hint: p.Hint(), Err: p}
}

// Hint returns the next step.
func (p *Problem) Hint() string {
	path, file := fault.Word(p.Journal.Path()), fault.Word(p.Path)
	switch {
	case p.Code == logentry.Encoding && p.Foreign:
		return fmt.Sprintf("iconv -f UTF-16 -t UTF-8 %s prints it as UTF-8", file)
	case p.Code == logentry.MergedRecords && p.Foreign:
		return fmt.Sprintf(`tr '\r' '\n' < %s prints it with newlines`, file)
	case p.Foreign:
		return fmt.Sprintf(`use the file that the application wrote; failing that, jq -c 'arrays[], objects' %s prints one entry a line, but may round large numbers`, file)
	}
	switch p.Code {
	case logentry.VersionTooNew:
		return "a newer application wrote it; upgrade jrnl, and do not start an older application on this journal"
	case segment.LineTooLong:
		return "if the line is real, raise --max-line"
	case segment.BadCompression, SegmentMissing, SegmentChanged:
		return "restore the segment from a backup, or go on without: " + p.Journal.repairCommands()
	case BadManifest:
		return "restore the manifest from a copy, or move it away and run jrnl seal to list the segments as they are now"
	}
	if len(p.Journal.Segments) > 0 && p.Journal.Segments[0].IsStream() {
		return "save the input to a file, and run jrnl repair on that"
	}
	if i := slices.IndexFunc(p.Journal.Segments, func(s *Segment) bool { return s.Path == p.Path }); i >= 0 && p.Journal.Segments[i].endsWith(p) {
		return fmt.Sprintf("save this last line and cut it off: jrnl repair %s", path)
	}
	return "write a clean copy with every whole record, and put it live: " + p.Journal.repairCommands()
}

func (j *Journal) repairCommands() string {
	return fmt.Sprintf("jrnl repair %[1]s --out %[2]s && jrnl install %[2]s %[1]s", fault.Word(j.Path()), fault.Word("../"+j.Name+".fixed"))
}

// endsWith reports whether p is in a last line that can be cut off in place.
func (s *Segment) endsWith(p *Problem) (ends bool) {
	if s.Listed != nil || s.Missing || s.Size()-p.Offset > 1<<20 && p.Code != segment.TornTail {
		return false
	}
	_ = s.With(func(f *segment.File) error { // without an answer, the other hint holds too
		if !f.IsPlain() {
			return nil
		}
		mends, err := f.PlanMends(true, segment.DefaultMaxLine)
		ends = slices.ContainsFunc(mends, func(m segment.Mend) bool { return m.Cut != nil && m.Offset == p.Offset })
		return err
	})
	return ends
}

func (j *Journal) problem(path string, code logentry.Code, format string, args ...any) *Problem {
	return &Problem{Position{Path: path}, &logentry.Damage{Code: code, Cause: fmt.Sprintf(format, args...)}, j}
}

// ManifestProblem returns what is wrong with the manifest itself, or nil.
func (j *Journal) ManifestProblem() *Problem {
	if j.BadManifest == nil {
		return nil
	}
	return j.problem(j.BadManifest.Path, BadManifest, "%v", j.BadManifest.Err)
}

// Problems returns what the listing alone shows to be wrong at s.
func (s *Segment) Problems() (problems []*Problem) {
	j := s.Journal
	if s.Hole > 0 {
		first := filepath.Join(j.Dir, ownName(j.Name, s.Number()-s.Hole))
		problems = append(problems, j.problem(first, SegmentMissing, "the numbering skips %d before %s", s.Hole, filepath.Base(s.Path)))
	}
	if s.Missing {
		problems = append(problems, j.problem(s.Path, SegmentMissing, "the manifest lists this segment of %d entries, and it is gone", s.Listed.Entries))
	}
	if s.Misplaced {
		problems = append(problems, j.problem(s.Path, SegmentChanged, "its name puts it in another order than the manifest, which lists it as %s", s.Listed.File))
	}
	return problems
}

// Changed returns the problem of a listed segment whose content is not what was sealed.
func (s *Segment) Changed() *Problem {
	return s.Journal.problem(s.Path, SegmentChanged, "the content is not what was sealed on %s", s.Listed.SealedAt.Format("2006-01-02"))
}
