// Package fault gives an error its kind, its exit code and its next step.
package fault

import (
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strconv"
	"strings"
	"unicode"
)

// A Kind is the stable name by which scripts tell errors apart.
type Kind string

// The kinds, in the order of their exit codes.
const (
	Damage   Kind = "damage"
	Mismatch Kind = "mismatch"
	Refused  Kind = "refused"

	Usage  Kind = "usage"
	Config Kind = "config"

	IO        Kind = "io"
	NoJournal Kind = "no_journal"
	Exists    Kind = "exists"

	Busy           Kind = "busy"
	Offline        Kind = "offline"
	Queued         Kind = "queued"
	PendingChanges Kind = "pending_changes"
)

// Exit returns the exit code for k.
func (k Kind) Exit() int {
	switch k {
	case Damage, Mismatch, Refused:
		return 1
	case Usage, Config:
		return 2
	case Busy, Offline, Queued, PendingChanges:
		return 4
	}
	return 3
}

// An Error is one lower-case line, and what to do about it.
type Error struct {
	Kind Kind
	Hint string
	Err  error
}

// New returns an error of kind k. The format is that of fmt.Errorf.
func (k Kind) New(format string, args ...any) *Error {
	return &Error{Kind: k, Err: fmt.Errorf(format, args...)}
}

// WithHint sets the next step.
func (e *Error) WithHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// Of returns err with the kind and hint of the Error in it. Any other error
// counts as one of I/O.
func Of(err error) *Error {
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{inner.Kind, inner.Hint, err}
	}
	switch {
	case errors.Is(err, fs.ErrPermission):
		return &Error{IO, "check the modes of the file and its directory, and run jrnl as the journal's owner or as root", err}
	case errors.Is(err, fs.ErrExist):
		return &Error{Exists, "jrnl never replaces a file; choose another name", err}
	}
	return &Error{Kind: IO, Err: err}
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// Word returns s as one word of a shell command, for a hint that may be pasted.
func Word(s string) string {
	if strings.ContainsFunc(s, unicode.IsControl) {
		quoted := strconv.Quote(s)
		return "$'" + strings.ReplaceAll(quoted[1:len(quoted)-1], "'", `\'`) + "'"
	}
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
