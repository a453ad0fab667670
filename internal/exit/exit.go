// Package exit gives an error its kind, its exit code and its next step.
package exit

import (
	"fmt"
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

// Code returns the exit code for k.
func (k Kind) Code() int {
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
