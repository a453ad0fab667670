//go:build !windows

package guard

import (
	"io/fs"
	"os"
	"syscall"
)

// openShared spares the calls with which os.Open tries to poll a file. They would
// double the cost of listing thousands of segments.
func openShared(path string) (*os.File, error) {
	for {
		fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err == nil {
			return os.NewFile(uintptr(fd), path), nil
		}
		if err != syscall.EINTR {
			return nil, &fs.PathError{Op: "open", Path: path, Err: err}
		}
	}
}
