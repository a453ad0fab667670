//go:build linux || darwin

package relay

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitUnsent keeps the kernel from swallowing a whole body, so that an upload's progress shows.
func limitUnsent(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, maxUnsent) // it works without
	})
}
