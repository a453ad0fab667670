package segment

import (
	"bytes"

	"jrnl/pkg/logentry"
)

// The damage that shows only in a file, and not in a line on its own.
const (
	TornTail       logentry.Code = "torn-tail"
	LineTooLong    logentry.Code = "line-too-long"
	BadCompression logentry.Code = "bad-compression"
)

const bom = "\xEF\xBB\xBF"

// A Block is a run of whole lines of one Part. Only the last line of a file can
// lack its newline. A Block and all views into it are reused after Commit.
type Block struct {
	Part   int    // the index of its Part
	Data   []byte // may be empty
	Offset int64  // of Data in the uncompressed file
	Stored int64  // bytes of the file that were read for it
	Last   bool   // of its Part

	// Fault, if set, stands in place of Data: a line that is too long, or the end
	// of what could be decompressed. With Last set, the rest of the file is unread.
	Fault *logentry.Damage

	// LinesBefore counts the Part's earlier lines. It is known only in Commit.
	LinesBefore int64

	// Line is the line that Next found, and Decoder has just decoded it.
	Line    Line
	Decoder logentry.Decoder

	read  int
	lines int64
}

// A Line is one line that is not empty.
type Line struct {
	logentry.Entry // valid if Damage is nil

	Damage *logentry.Damage
	Raw    []byte // as stored
	Text   []byte // without its line end or a BOM
	Index  int64  // how many lines of the block come before it
	Start  int    // where it starts in the block
}

// End returns where the line ends in the block.
func (l *Line) End() int { return l.Start + len(l.Raw) }

// Terminated reports whether a newline ends the line.
func (l *Line) Terminated() bool { return l.Raw[len(l.Raw)-1] == '\n' }

// HasBOM reports whether the line starts with a UTF-8 byte order mark.
func (l *Line) HasBOM() bool { return len(l.Raw) >= len(bom) && string(l.Raw[:len(bom)]) == bom }

// BOMDamage describes a line that HasBOM.
func BOMDamage() *logentry.Damage {
	return &logentry.Damage{Code: logentry.Encoding, Cause: "the line starts with a byte order mark, which the application cannot read"}
}

// Plausible reports whether a damaged line could have come from the producer,
// as far as its start tells.
func (l *Line) Plausible() bool {
	start := bytes.TrimLeft(l.Text, " \t")
	return len(start) == 0 || start[0] == '{' || start[0] == 0 || start[0] == bom[0]
}

// TrimLine returns a stored line without its line end or a BOM.
func TrimLine(raw []byte) []byte {
	n := len(raw)
	if n > 0 && raw[n-1] == '\n' {
		n--
	}
	if n > 0 && raw[n-1] == '\r' {
		n--
	}
	if n >= len(bom) && string(raw[:len(bom)]) == bom {
		return raw[len(bom):n]
	}
	return raw[:n]
}

// Next decodes the next line into b.Line, and reports whether there was one. It
// passes over empty lines, unless they hold a BOM.
func (b *Block) Next() bool {
	l := &b.Line
	for b.read < len(b.Data) {
		start, from := b.read, b.read
		if start == 0 {
			b.Decoder.Reset(b.Data)
		}
		if b.Data[start] == bom[0] && bytes.HasPrefix(b.Data[start:], []byte(bom)) {
			from += len(bom)
		}
		end, damage := b.Decoder.DecodeLine(from, &l.Entry)
		b.read = min(end+1, len(b.Data))
		if end > from && b.Data[end-1] == '\r' {
			end--
		}
		l.Raw, l.Text, l.Index, l.Start, l.Damage = b.Data[start:b.read], b.Data[from:end], b.lines, start, damage
		if b.lines++; damage == nil {
			return true
		}
		if end == start {
			continue
		}
		if !l.Terminated() && l.isTorn(b.Offset+int64(start) == 0) {
			l.Damage = &logentry.Damage{Code: TornTail, Cause: "the last line is incomplete, as a crash leaves it"}
		}
		return true
	}
	return false
}

// isTorn judges a damaged line that lacks its newline.
func (l *Line) isTorn(isFirst bool) bool {
	switch l.Damage.Code {
	case logentry.MalformedLine, logentry.NULBytes, logentry.BlankLine:
		return !l.Damage.HidesRecord && len(l.Text) > 0 && (!isFirst || l.Plausible())
	}
	return false
}

// Lines counts the block's lines, the empty ones too.
func (b *Block) Lines() int64 {
	if b.Fault != nil {
		return 1
	}
	return b.lines + int64(bytes.Count(b.Data[b.read:], []byte("\n")))
}
