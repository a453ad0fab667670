//go:build !linux && !darwin

package relay

import "syscall"

// limitUnsent has nothing to set on these systems.
func limitUnsent(string, string, syscall.RawConn) error { return nil }
