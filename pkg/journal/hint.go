package journal

import (
	"context"
	"fmt"
	"slices"

	"jrnl/internal/guard"
	"jrnl/internal/shell"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// Finding describes damage at a position in s, with the next step.
func (s *Segment) Finding(ctx context.Context, at Position, d *logentry.Damage) *Finding {
	f := &Finding{Code: d.Code, Severity: s.SeverityOf(d), Position: at, Message: d.Error(), Hint: s.hint(ctx, at, d)}
	if f.Severity == SeverityError {
		f.fails = Whole
	}
	return f
}

// SeverityOf weighs damage in s. A torn tail is what any crash leaves in an active file.
func (s *Segment) SeverityOf(d *logentry.Damage) Severity {
	if d.Code == segment.TornTail && !s.Sealed {
		return SeverityWarning
	}
	return SeverityError
}

// hint must leave the journal no worse when it is followed as printed.
func (s *Segment) hint(ctx context.Context, at Position, d *logentry.Damage) string {
	v, file := s.View, shell.Path(s.Path)
	switch {
	case d.Code == logentry.Encoding && d.Foreign:
		return fmt.Sprintf("iconv -f UTF-16 -t UTF-8 %s prints it as UTF-8", file)
	case d.Code == logentry.MergedRecords && d.Foreign:
		return fmt.Sprintf(`tr '\r' '\n' < %s prints it with newlines`, file)
	case d.Foreign:
		return fmt.Sprintf("use the file that the application wrote; failing that, jq -c 'arrays[], objects' %s "+
			"prints one entry a line, but may round large numbers", file)
	case d.Code == logentry.VersionTooNew:
		return "a newer application wrote it; upgrade jrnl, and do not start an older application on this journal"
	case d.Code == segment.LineTooLong:
		return "if the line is real, raise --max-line"
	case s.stream != nil:
		return "save the input to a file, and run jrnl repair on that"
	case d.Code == segment.BadCompression:
		return v.restoreOrRepair()
	case s.endsWith(ctx, at):
		return "save this last line and cut it off: jrnl repair " + v.Word()
	case s.probe(ctx).hasLines && !s.probe(ctx).holdsEntries:
		return "this file may be of another format, or no journal at all; if so, keep it outside the journal's directory"
	}
	return "write a clean copy with every whole record, and put it live: " + v.repairCommands()
}

func (v *View) restoreOrRepair() string {
	return "restore the segment from a backup, or go on without what is lost: " + v.repairCommands()
}

func (v *View) repairCommands() string {
	out := shell.Path("../" + v.Name + ".fixed")
	return fmt.Sprintf("jrnl repair %[1]s --out %[2]s && jrnl install %[2]s %[1]s", v.Word(), out)
}

// endsWith reports whether a position is in a last line that can be cut off in place.
func (s *Segment) endsWith(ctx context.Context, at Position) bool {
	if s.Row != nil || s.Size()-at.Offset > segment.DefaultMaxLine || at.Offset >= s.Size() {
		return false
	}
	s.mending.Do(func() {
		_ = s.withFile(ctx, func(f *guard.File) (err error) { // without an answer, the other hint holds too
			if f.IsPlain() && s.SplitRecord(ctx) == nil {
				s.mends, err = f.PlanMends(true, segment.DefaultMaxLine)
			}
			return err
		})
	})
	return slices.ContainsFunc(s.mends, func(m guard.Mend) bool { return m.Cut != nil && m.Offset == at.Offset })
}
