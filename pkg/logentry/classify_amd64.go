//go:build !purego

package logentry

import "golang.org/x/sys/cpu"

func classify(text []byte, out []classes) {
	if !cpu.X86.HasAVX2 {
		classifyPortable(text, out)
		return
	}
	classifyAVX2(&text[:64*len(out)][0], len(out), &out[0])
}

//go:noescape
func classifyAVX2(text *byte, chunks int, out *classes)
