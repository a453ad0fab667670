//go:build !linux && !windows

package holder

import "os"

// Writing has no reliable means to ask on this system.
func Writing(*os.File) Answer { return Unknown }

// Who names the processes that write f. This system does not tell.
func Who(*os.File) []string { return nil }
