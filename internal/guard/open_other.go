//go:build !windows

package guard

import "os"

func openShared(path string) (*os.File, error) { return os.Open(path) }
