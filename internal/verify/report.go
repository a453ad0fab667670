// Package verify answers whether the application will open a journal, and
// whether all of it is still there and can be replayed.
package verify

import (
	"slices"

	"jrnl/pkg/journal"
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
	SegmentUnlisted    logentry.Code = "segment-unlisted"
	SegmentPruned      logentry.Code = "segment-pruned"
	BadIndex           logentry.Code = "bad-index"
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
		segment.LineTooLong, segment.BadCompression, InvalidUTF8, PayloadNotJSON, DuplicateKey, SeqGap, SeqOrder,
		journal.SegmentOrder, journal.SegmentRepeated, journal.SegmentMissing, journal.SegmentChanged, journal.BadManifest,
		journal.UnknownFile, journal.WriterOnDeletedFile, SegmentUnlisted, SegmentPruned, BadIndex,
		SchemaMismatch, UnknownAction, MigrationFailed, Unstamped,
	}
}

// A Report is all that one run found.
type Report struct {
	OK       bool                    `json:"ok"`
	Entries  int64                   `json:"entries"`
	Errors   int64                   `json:"errors"`
	Warnings int64                   `json:"warnings"`
	Counts   map[logentry.Code]int64 `json:"counts"`
	Covered  int64                   `json:"coveredEntries"` // by a manifest, and found unchanged
	Pruned   int64                   `json:"prunedEntries"`
	Deep     bool                    `json:"deep"`
	Indexed  int64                   `json:"indexedEntries"` // that were hashed, and not decoded
	Segments []*Segment              `json:"segments"`
	Findings []*journal.Finding      `json:"findings"`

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

// Where returns a finding's file and line.
func Where(f *journal.Finding) string { return journal.Position{Path: f.Path, Line: f.Line}.String() }

// Fails reports whether f makes the run fail.
func (r *Report) Fails(f *journal.Finding) bool {
	return f.Severity == journal.SeverityError || r.strict
}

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

// A place is one kind of finding in one file.
type place struct {
	code logentry.Code
	path string
}

func (v *verifier) segmentAt(path string) *Segment {
	if v.byPath[path] == nil {
		v.byPath[path] = &Segment{Path: path}
	}
	return v.byPath[path]
}

// count counts a finding, and reports whether it should be listed too.
func (v *verifier) count(code logentry.Code, severity journal.Severity, path string) bool {
	if slices.Contains(v.Ignore, code) {
		return false
	}
	r, s := v.report, v.segmentAt(path)
	r.Counts[code]++
	if severity == journal.SeverityError {
		r.Errors, s.Errors = r.Errors+1, s.Errors+1
	} else {
		r.Warnings, s.Warnings = r.Warnings+1, s.Warnings+1
	}
	return v.MaxFindings == 0 || r.Counts[code] <= int64(v.MaxFindings)
}

func (v *verifier) list(code logentry.Code, severity journal.Severity, at journal.Position, message, hint string) {
	f := &journal.Finding{Code: code, Severity: severity, Position: at, Message: message, Hint: hint}
	v.report.Findings = append(v.report.Findings, f)
}

// add counts and lists a finding about a whole file.
func (v *verifier) add(code logentry.Code, severity journal.Severity, at journal.Position, message, hint string) {
	v.reported[place{code, at.Path}] = true
	if v.count(code, severity, at.Path) {
		v.list(code, severity, at, message, hint)
	}
}

func (v *verifier) addFinding(f *journal.Finding) {
	v.add(f.Code, f.Severity, f.Position, f.Message, f.Hint)
}
