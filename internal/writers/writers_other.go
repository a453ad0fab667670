//go:build !linux && !windows

package writers

import "os"

// Of has no reliable means to ask on this system.
func Of(*os.File) Answer { return Unknown }
