//go:build !amd64 || purego

package logentry

func classify(text []byte, out []classes) { classifyPortable(text, out) }
