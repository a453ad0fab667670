// Package holder tells whether some process has a file open for writing.
package holder

// An Answer is Yes, No or Unknown.
type Answer int

// The answers. Only No allows changing the file without the user's word.
const (
	Unknown Answer = iota
	No
	Yes
)
