package segment_test

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"jrnl/pkg/segment"
)

func TestABadByteCostsOnlyItsStream(t *testing.T) {
	for _, tool := range []string{"xz", "bzip2"} {
		t.Run(tool, func(t *testing.T) {
			var streams [3][]byte
			for i := range streams {
				cmd := exec.Command(tool, "-1")
				cmd.Stdin = strings.NewReader(entry(i + 1))
				var err error
				if streams[i], err = cmd.Output(); err != nil {
					t.Skip(err)
				}
			}
			for at := range streams[1] {
				source := sourceOf(slices.Concat(streams[0], flip(bytes.Clone(streams[1]), at), streams[2]))
				source.Salvage = true
				lines, err := read(source, segment.Options{})
				got := strings.Join(lines, " ")
				isHarmless := got == "1:1 2:2 3:3" // no checksum covers padding
				if err != nil || got != "1:1 2:bad-compression 2:3" && !isHarmless {
					t.Errorf("byte %d: %s, %v", at, got, err)
				}
			}
		})
	}
}
