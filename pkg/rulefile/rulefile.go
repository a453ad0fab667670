// Package rulefile has the error for a mistake in a file that a person writes: a
// catalog, a migration set, a model or routes.
package rulefile

import "fmt"

// An Error is a mistake in a file. Line is 0 if it concerns the whole file.
type Error struct {
	File  string
	Line  int
	Cause string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.File + ": " + e.Cause
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Cause)
}
