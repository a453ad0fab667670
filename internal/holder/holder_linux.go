package holder

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Writing asks the kernel for a read lease on f, which is open read-only. The
// kernel refuses it exactly when someone has the file open for writing.
func Writing(f *os.File) Answer {
	fd := f.Fd()
	_, err := unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_RDLCK)
	if err == nil {
		// At once: while we hold the lease, a producer that starts cannot open the file.
		_, err = unix.FcntlInt(fd, unix.F_SETLEASE, unix.F_UNLCK)
	}
	var mount unix.Statfs_t
	switch {
	case unix.Fstatfs(int(fd), &mount) != nil || isRemote(uint32(mount.Type)):
		return Unknown
	case errors.Is(err, unix.EAGAIN):
		return Yes
	case err != nil:
		return Unknown
	}
	return No
}

// isRemote reports whether a file system may have writers that this kernel does not see.
func isRemote(magic uint32) bool {
	const lustre, gpfs, gfs2, virtualBox = 0x0BD00BD0, 0x47504653, 0x01161970, 0x786F4256
	switch magic {
	case unix.NFS_SUPER_MAGIC, unix.SMB_SUPER_MAGIC, unix.SMB2_SUPER_MAGIC, unix.CIFS_SUPER_MAGIC,
		unix.FUSE_SUPER_MAGIC, unix.V9FS_MAGIC, unix.CEPH_SUPER_MAGIC, unix.AFS_SUPER_MAGIC, unix.AFS_FS_MAGIC,
		unix.CODA_SUPER_MAGIC, unix.OCFS2_SUPER_MAGIC, lustre, gpfs, gfs2, virtualBox:
		return true
	}
	return false
}

// Who names the processes that write f, as far as /proc shows them.
func Who(f *os.File) (names []string) {
	want, err := f.Stat()
	if err != nil {
		return nil
	}
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is well-formed
	for _, link := range links {
		// The link's own mode shows how the file was opened.
		if self, err := os.Lstat(link); err != nil || self.Mode()&0o200 == 0 {
			continue
		}
		if target, err := os.Stat(link); err == nil && os.SameFile(target, want) {
			process := filepath.Dir(filepath.Dir(link))
			command, _ := os.ReadFile(filepath.Join(process, "comm")) // it may have ended
			names = append(names, fmt.Sprintf("%s (pid %s)", strings.TrimSpace(string(command)), filepath.Base(process)))
		}
	}
	return names
}
