// Package verify answers whether the application will open a journal, and
// whether all of it is still there and can be replayed.
package verify

import (
	"slices"

	"jrnl/internal/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// The findings that are not damage, so that reading goes on past them.
const (
	UnterminatedRecord logentry.Code = "unterminated-record"
	InvalidUTF8        logentry.Code = "invalid-utf8"
	PayloadNotJSON     logentry.Code = "payload-not-json"
	DuplicateKey       logentry.Code = "duplicate-idempotency-key"
	SeqGap             logentry.Code = "seq-gap"
	SeqOrder           logentry.Code = "seq-order"
	SegmentOrder       logentry.Code = "segment-order"
	SegmentRepeated    logentry.Code = "segment-repeated"
	SegmentUnlisted    logentry.Code = "segment-unlisted"
	SegmentPruned      logentry.Code = "segment-pruned"
	SchemaMismatch     logentry.Code = "schema-mismatch"
	UnknownAction      logentry.Code = "unknown-action"
	MigrationFailed    logentry.Code = "migration-failed"
	Unstamped          logentry.Code = "unstamped"
)

// Codes returns every code that a finding can have.
func Codes() []logentry.Code {
	return []logentry.Code{
		segment.TornTail, UnterminatedRecord, logentry.MalformedLine, logentry.MergedRecords, logentry.NULBytes,
		logentry.VersionTooNew, logentry.BadField, logentry.NotAnEntry, logentry.BlankLine, logentry.Encoding,
		segment.LineTooLong, segment.BadCompression, InvalidUTF8, PayloadNotJSON, DuplicateKey, SeqGap, SeqOrder, SegmentOrder, SegmentRepeated,
		journal.SegmentMissing, journal.SegmentChanged, journal.BadManifest, SegmentUnlisted, SegmentPruned,
		SchemaMismatch, UnknownAction, MigrationFailed, Unstamped,
	}
}

// A Severity is Error or Warning.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// A Report is all that one run found.
type Report struct {
	OK       bool                    `json:"ok"`
	Entries  int64                   `json:"entries"`
	Errors   int64                   `json:"errors"`
	Warnings int64                   `json:"warnings"`
	Counts   map[logentry.Code]int64 `json:"counts"`
	Covered  int64                   `json:"coveredEntries"` // by a manifest, and found unchanged
	Pruned   int64                   `json:"prunedEntries"`
	Segments []Segment               `json:"segments"`
	Findings []Finding               `json:"findings"`

	strict bool
}

// A Segment is one file that was read.
type Segment struct {
	Path    string `json:"path"`
	Sealed  bool   `json:"sealed"`
	Listed  bool   `json:"listed"`
	Writing bool   `json:"writing"` // some process has it open for that
	Entries int64  `json:"entries"`
	Bytes   int64  `json:"bytes"` // uncompressed

	Errors   int64 `json:"errors"`
	Warnings int64 `json:"warnings"`
}

// A Finding is one problem. Line is 0 for one that concerns a whole file.
type Finding struct {
	Code     logentry.Code `json:"code"`
	Severity Severity      `json:"severity"`
	Path     string        `json:"path"`
	Line     int64         `json:"line"`
	Offset   int64         `json:"offset"`
	Message  string        `json:"message"`
	Hint     string        `json:"hint"`
}

// Where returns the file and line.
func (f *Finding) Where() string { return journal.Position{Path: f.Path, Line: f.Line}.String() }

// Fails reports whether f makes the run fail.
func (r *Report) Fails(f *Finding) bool { return f.Severity == Error || r.strict }

// Folded returns how many findings of a code were counted but not listed.
func (r *Report) Folded(code logentry.Code) int64 {
	folded := r.Counts[code]
	for _, f := range r.Findings {
		if f.Code == code {
			folded--
		}
	}
	return folded
}

// count counts a finding, and reports whether it should be listed too.
func (v *verifier) count(code logentry.Code, severity Severity) bool {
	if slices.Contains(v.Ignore, code) {
		return false
	}
	r := v.report
	r.Counts[code]++
	if severity == Error {
		r.Errors++
	} else {
		r.Warnings++
	}
	return v.MaxFindings == 0 || r.Counts[code] <= int64(v.MaxFindings)
}

func (v *verifier) list(code logentry.Code, severity Severity, at journal.Position, message, hint string) {
	v.report.Findings = append(v.report.Findings, Finding{code, severity, at.Path, at.Line, at.Offset, message, hint})
}

func (v *verifier) add(code logentry.Code, severity Severity, at journal.Position, message, hint string) {
	if v.count(code, severity) {
		v.list(code, severity, at, message, hint)
	}
}

func (v *verifier) addProblem(p *journal.Problem, severity Severity) {
	if v.count(p.Code, severity) {
		v.list(p.Code, severity, p.Position, p.Damage.Error(), p.Hint())
	}
}
