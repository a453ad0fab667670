// Package writers tells whether some process has a file open for writing.
package writers

// An Answer is Yes, No or Unknown.
type Answer int

// The answers. Only No allows changing the file without the user's word.
const (
	Unknown Answer = iota
	No
	Yes
)

// A Handle is a file that a process has open for writing.
type Handle struct {
	Process string // its command and id
	Path    string // the name that the file has, or last had
	Link    string // opens the file, even if it has been deleted
}
