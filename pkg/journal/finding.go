package journal

import (
	"fmt"

	"jrnl/pkg/logentry"
)

// The findings that show only in a whole journal.
const (
	SegmentMissing      logentry.Code = "segment-missing"
	SegmentChanged      logentry.Code = "segment-changed"
	SegmentRepeated     logentry.Code = "segment-repeated"
	SegmentOrder        logentry.Code = "segment-order"
	BadManifest         logentry.Code = "bad-manifest"
	UnknownFile         logentry.Code = "unknown-file"
	WriterOnDeletedFile logentry.Code = "writer-on-deleted-file"
)

// A Severity says how much a finding weighs.
type Severity string

// The severities. A note is about what may well be as intended.
const (
	SeverityError   Severity = "error"
	SeverityWarning Severity = "warning"
	SeverityNote    Severity = "note"
)

// A Position is where a line starts. Line counts from 1, and is 0 for a whole file
// or if it is not known. Offset counts uncompressed bytes.
type Position struct {
	Path   string `json:"path"`
	Line   int64  `json:"line"`
	Offset int64  `json:"offset"`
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

// A Finding is one thing that is wrong with a journal, where it is, and the next
// step. It never quotes a payload.
type Finding struct {
	Code     logentry.Code `json:"code"`
	Severity Severity      `json:"severity"`
	Position
	Message string `json:"message"`
	Hint    string `json:"hint"`

	// fails is the least Need that the journal does not meet on its account, or Readable.
	fails Need
}

func (f *Finding) Error() string { return fmt.Sprintf("%s: %s", f.Position, f.Message) }

func newFinding(code logentry.Code, severity Severity, path, format string, args ...any) *Finding {
	return &Finding{Code: code, Severity: severity, Position: Position{Path: path}, Message: fmt.Sprintf(format, args...)}
}

func (f *Finding) withHint(format string, args ...any) *Finding {
	f.Hint = fmt.Sprintf(format, args...)
	return f
}

func (f *Finding) failing(need Need) *Finding {
	f.fails = need
	return f
}

func (f *Finding) saying(format string, args ...any) *Finding {
	f.Message = fmt.Sprintf(format, args...)
	return f
}
