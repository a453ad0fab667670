//go:build !purego

package logentry

import "golang.org/x/sys/cpu"

func classify(text []byte, out []classes) {
	if len(text) < 64 || !cpu.X86.HasAVX2 {
		classifyPortable(text, out)
		return
	}
	classifyAVX2(&text[0], len(text), &out[0])
}

// classifyAVX2 is classifyPortable for n >= 64.
//
//go:noescape
func classifyAVX2(text *byte, n int, out *classes)
