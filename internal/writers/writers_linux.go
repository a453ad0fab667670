package writers

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// Of answers for f, which is open read-only, as things are now. Ask it before a change.
func Of(f *os.File) Answer { return ask(f, handles) }

// Lately is Of for a reader, which may ask about thousands of files. Its answer
// can be a moment old.
func Lately(f *os.File) Answer { return ask(f, recentHandles) }

// Names returns the processes that write f, as far as /proc shows them.
func Names(f *os.File) []string { return namesIn(handles(), f) }

// Deleted returns the deleted files that processes were still writing a moment ago.
func Deleted() (deleted []Handle) {
	for _, h := range recentHandles() {
		if path, isDeleted := strings.CutSuffix(h.Path, " (deleted)"); isDeleted {
			deleted = append(deleted, Handle{h.Process, path, h.Link})
		}
	}
	return deleted
}

// Appending returns the handles that had the file at a resolved path open for appending a moment ago.
func Appending(path string) (appending []Handle) {
	for _, h := range recentHandles() {
		if h.Path != path {
			continue
		}
		var position, flags int64
		info, _ := os.ReadFile(strings.Replace(h.Link, "/fd/", "/fdinfo/", 1)) // it may be closed by now
		if _, err := fmt.Sscanf(string(info), "pos: %d\nflags: %o", &position, &flags); err == nil && flags&unix.O_APPEND != 0 {
			appending = append(appending, h)
		}
	}
	return appending
}

// Forget makes the next answer a fresh one.
func Forget() {
	recent.Lock()
	defer recent.Unlock()
	recent.at = time.Time{}
}

// ask goes by a lease. Without one, /proc can show a writer, but not that there is none.
func ask(f *os.File, list func() []Handle) Answer {
	answer := byLease(f)
	if answer == Unknown && len(namesIn(list(), f)) > 0 {
		return Yes
	}
	return answer
}

// byLease asks for a read lease, which the kernel refuses exactly when someone has
// the file open for writing.
func byLease(f *os.File) Answer {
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

func namesIn(all []Handle, f *os.File) (names []string) {
	want, _ := f.Stat() // nil is no match
	for _, h := range all {
		if target, _ := os.Stat(h.Link); os.SameFile(target, want) {
			names = append(names, h.Process)
		}
	}
	return names
}

var recent struct {
	sync.Mutex
	handles []Handle
	at      time.Time
}

func recentHandles() []Handle {
	recent.Lock()
	defer recent.Unlock()
	if time.Since(recent.at) > 500*time.Millisecond {
		recent.handles = handles()
		recent.at = time.Now()
	}
	return recent.handles
}

// handles lists what the processes that we may look at have open for writing.
// Processes and their files come and go, so errors mean nothing.
func handles() (all []Handle) {
	for _, pid := range numbersIn("/proc") {
		process := ""
		for _, fd := range numbersIn("/proc/" + pid + "/fd") {
			link := "/proc/" + pid + "/fd/" + fd
			path, _ := os.Readlink(link)
			if !strings.HasPrefix(path, "/") || path == os.DevNull {
				continue
			}
			// The link's own mode shows how the file was opened.
			if self, _ := os.Lstat(link); self == nil || self.Mode()&0o200 == 0 {
				continue
			}
			if process == "" {
				command, _ := os.ReadFile("/proc/" + pid + "/comm")
				process = fmt.Sprintf("%s (pid %s)", strings.TrimSpace(string(command)), pid)
			}
			all = append(all, Handle{process, path, link})
		}
	}
	return all
}

// numbersIn lists a directory in /proc with as few calls as can be, since there is one for each process.
func numbersIn(dir string) (numbers []string) {
	fd, err := unix.Open(dir, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	defer unix.Close(fd) //nolint:errcheck // only read
	var buf [8 << 10]byte
	for {
		n, _ := unix.ReadDirent(fd, buf[:])
		if n <= 0 {
			return slices.DeleteFunc(numbers, func(name string) bool { return name[0] < '0' || name[0] > '9' })
		}
		_, _, numbers = unix.ParseDirent(buf[:n], -1, numbers)
	}
}
