//go:build unix

package durable

import (
	"io/fs"
	"os"
	"syscall"
)

// PermOf returns the mode and owner of a file.
func PermOf(info fs.FileInfo) Perm {
	stat := info.Sys().(*syscall.Stat_t)
	return Perm{info.Mode().Perm(), int(stat.Uid), int(stat.Gid), true}
}

// Grantable reports whether this process can give files p's owner.
func (p Perm) Grantable() bool { return !p.hasOwner || os.Geteuid() == 0 || os.Geteuid() == p.uid }

func (p Perm) apply(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	now := PermOf(info)
	if p.hasOwner && (now.uid != p.uid || now.gid != p.gid) {
		if err := f.Chown(p.uid, p.gid); err != nil {
			return err
		}
	}
	if now.Mode == p.Mode {
		return nil
	}
	return f.Chmod(p.Mode | info.Mode()&fs.ModeSetgid)
}

// Unlinked reports whether an open file has lost its last name.
func Unlinked(info fs.FileInfo) bool { return info.Sys().(*syscall.Stat_t).Nlink == 0 }

func syncReadOnly(f *os.File) error { return f.Sync() }

// SameDevice reports whether a file could be renamed from one directory to the other.
func SameDevice(a, b fs.FileInfo) bool {
	return a.Sys().(*syscall.Stat_t).Dev == b.Sys().(*syscall.Stat_t).Dev
}
