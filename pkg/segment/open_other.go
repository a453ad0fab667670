//go:build !windows

package segment

import "os"

func openShared(path string) (*os.File, error) { return os.Open(path) }
