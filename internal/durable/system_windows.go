package durable

import (
	"errors"
	"io/fs"
	"os"
)

// PermOf returns the mode of a file. New files inherit their access list from
// the directory.
func PermOf(info fs.FileInfo) Perm { return Perm{Mode: info.Mode().Perm()} }

// Grantable reports whether this process can give files p's owner.
func (p Perm) Grantable() bool { return true }

func (p Perm) apply(*os.File) error { return nil }

// Unlinked reports whether an open file has lost its last name. Windows does not
// tell, so the answer is the cautious one.
func Unlinked(fs.FileInfo) bool { return true }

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
