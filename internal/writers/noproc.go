//go:build !linux

package writers

import "os"

// Lately is Of.
func Lately(f *os.File) Answer { return Of(f) }

// Names returns the processes that write f. This system does not tell.
func Names(*os.File) []string { return nil }

// Deleted returns the deleted files that are still written. This system does not tell.
func Deleted() []Handle { return nil }

// Appending returns the handles that append to a file. This system does not tell.
func Appending(string) []Handle { return nil }

// Forget has nothing to forget on this system.
func Forget() {}
