package durable

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func renameNoReplace(from, to string) error {
	err := unix.Renameat2(unix.AT_FDCWD, from, unix.AT_FDCWD, to, unix.RENAME_NOREPLACE)
	switch {
	case errors.Is(err, unix.EINVAL) || errors.Is(err, errors.ErrUnsupported):
		return linkAndUnlink(from, to)
	case err != nil:
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: err}
	}
	return nil
}

func startWriteback(f *os.File, offset, size int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, size, unix.SYNC_FILE_RANGE_WRITE) // the sync reports any failure
}

const aclName = "system.posix_acl_access"

// readACL returns a file's access list as the kernel stores it, or "" if it has none.
func readACL(path string) string {
	size, err := unix.Getxattr(path, aclName, nil)
	if err != nil {
		return ""
	}
	acl := make([]byte, size)
	size, _ = unix.Getxattr(path, aclName, acl)
	return string(acl[:max(size, 0)])
}

// writeACL sets an access list. With "" it removes any that the directory has handed down.
func writeACL(f *os.File, acl string) error {
	if acl != "" {
		return os.NewSyscallError("set the access list of "+f.Name(), unix.Fsetxattr(int(f.Fd()), aclName, []byte(acl), 0))
	}
	err := unix.Fremovexattr(int(f.Fd()), aclName)
	if errors.Is(err, unix.ENODATA) || errors.Is(err, errors.ErrUnsupported) {
		return nil
	}
	return os.NewSyscallError("clear the access list of "+f.Name(), err)
}
