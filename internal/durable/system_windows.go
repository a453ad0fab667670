package durable

import (
	"errors"
	"io/fs"
	"os"
)

// On Windows, new files inherit their owner and access list from the directory.
func ownerOf(fs.FileInfo) *owner { return nil }

// Links returns how many names a file has. Windows does not tell, so the answer is 0.
func Links(fs.FileInfo) int { return 0 }

// syncReadOnly opens the file again, since Windows flushes only for a writer.
func syncReadOnly(f *os.File) error {
	w, err := os.OpenFile(f.Name(), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return errors.Join(w.Sync(), w.Close())
}

// SameDevice reports whether a file could be renamed from one directory to the
// other. On Windows only the rename itself tells.
func SameDevice(_, _ fs.FileInfo) bool { return true }
