//go:build unix

package durable

import (
	"io/fs"
	"os"
	"syscall"
)

func ownerOf(info fs.FileInfo) *owner {
	stat := info.Sys().(*syscall.Stat_t)
	return &owner{int(stat.Uid), int(stat.Gid)}
}

// Links returns how many names a file has.
func Links(info fs.FileInfo) int { return int(info.Sys().(*syscall.Stat_t).Nlink) }

func syncReadOnly(f *os.File) error { return f.Sync() }

// SameDevice reports whether a file could be renamed from one directory to the other.
func SameDevice(a, b fs.FileInfo) bool {
	return a.Sys().(*syscall.Stat_t).Dev == b.Sys().(*syscall.Stat_t).Dev
}
