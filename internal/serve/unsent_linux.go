package serve

import (
	"net"

	"golang.org/x/sys/unix"
)

// limitUnsent keeps the kernel from taking megabytes for a client that reads nothing, all of
// which would have to be scanned first. It does not limit the bytes in flight.
func limitUnsent(conn net.Conn) {
	tcp, ok := conn.(*net.TCPConn)
	if !ok {
		return
	}
	if raw, err := tcp.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // it only saves work
			_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, 128<<10)
		})
	}
}
