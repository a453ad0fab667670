package journal

import (
	"bytes"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// Starts notices a file that begins with the very entry that an earlier one does,
// as a backup beside the journal would. The zero value is ready.
type Starts struct{ first map[string]string }

// Repeats takes each block in its turn, and returns the path of such an earlier file, or "".
func (s *Starts) Repeats(at Place) string {
	if at.Block.Offset != 0 {
		return ""
	}
	if s.first == nil {
		s.first = map[string]string{}
	}
	start := startSum(at.Block.Data)
	earlier := s.first[start]
	if earlier == "" {
		s.first[start] = at.Part.Path
		return ""
	}
	var e logentry.Entry
	line, _, _ := bytes.Cut(at.Block.Data, []byte("\n"))
	if new(logentry.Decoder).Decode(segment.TrimLine(line), &e) != nil || e.TimestampMs == 0 { // without a time, two actions can look alike
		return ""
	}
	return earlier
}
