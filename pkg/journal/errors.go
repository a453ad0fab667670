package journal

import (
	"errors"
	"fmt"
	"io/fs"

	"jrnl/internal/durable"
	"jrnl/internal/guard"
)

// The kinds of error, for errors.Is. Damage is a *Finding.
var (
	ErrNoJournal  = errors.New("there is no journal")
	ErrWrongPath  = errors.New("the path does not name what the call needs")
	ErrIncomplete = errors.New("the history is not known to be whole")
	ErrBadCursor  = errors.New("this is not a jrnl cursor")
	ErrCursorGone = errors.New("the place of the cursor is gone")
	// ErrMoved means that files changed under the call. Another may succeed.
	ErrMoved = errors.New("the file was moved or deleted while the journal was read")

	// These say why a change was not begun.
	ErrWriting  = guard.ErrWriting
	ErrUnsure   = guard.ErrUnsure
	ErrLocked   = durable.ErrLocked
	ErrNotOwner = durable.ErrNotOwner
)

// An Error is one of the kinds above, with its cause and the next step.
type Error struct {
	Kind          error
	Message, Hint string
}

func (e *Error) Error() string { return e.Message }
func (e *Error) Unwrap() error { return e.Kind }

func newError(kind error, format string, args ...any) *Error {
	return &Error{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

func (e *Error) withHint(format string, args ...any) *Error {
	e.Hint = fmt.Sprintf(format, args...)
	return e
}

// isAbsent is the one test for a missing file. Any other error is one of I/O.
func isAbsent(err error) bool { return errors.Is(err, fs.ErrNotExist) }
