package segment

import (
	"bytes"
	"fmt"

	"jrnl/pkg/logentry"
)

// The damage that shows only in a file, and not in a line on its own.
const (
	TornTail       logentry.Code = "torn-tail"
	LineTooLong    logentry.Code = "line-too-long"
	BadCompression logentry.Code = "bad-compression"
)

const bom = "\xEF\xBB\xBF"

// A Block is a run of whole lines of one Source. Only the last line of a source
// can lack its newline. A scan reuses a Block, and all views into it, once the
// body of the loop has run for it.
type Block struct {
	Source int    // the index of its Source
	Data   []byte // may be empty
	Offset int64  // of Data in the content
	End    int64  // how far the content has been read, with what was passed over
	Stored int64  // how many stored bytes were read for it
	Last   bool   // of its Source

	// Unread, if set, says why bytes that follow Data were not read: they are a line
	// that is too long, a hole of NULs or a bad frame. Next gives it as a last Line.
	Unread *logentry.Damage
	// BadFrames is where a salvaging scan has passed over stored bytes.
	BadFrames Extent
	// LinesBefore counts the source's earlier lines. It is set when the scan yields.
	LinesBefore int64

	// Line is the line that Next found, and Decoder has just decoded it.
	Line    Line
	Decoder logentry.Decoder

	isPlain bool
	frames  []frame // that it starts with
	stored  []byte  // those frames
	pick    *Pick

	maxLine     int // 0 for no limit
	read        int
	lines       int64
	unreadGiven bool
}

// A Line is one line that is not empty.
type Line struct {
	logentry.Entry // valid if Damage is nil

	Damage *logentry.Damage
	Raw    []byte // as stored; empty if it could not be read
	Text   []byte // without its line end or a BOM
	Index  int64  // how many lines of the block come before it
	Start  int    // where it starts in the block
}

// End returns where the line ends in the block.
func (l *Line) End() int { return l.Start + len(l.Raw) }

// Terminated reports whether a newline ends the line.
func (l *Line) Terminated() bool { return len(l.Raw) > 0 && l.Raw[len(l.Raw)-1] == '\n' }

// HasBOM reports whether the line starts with a UTF-8 byte order mark.
func (l *Line) HasBOM() bool { return len(l.Raw) >= len(bom) && string(l.Raw[:len(bom)]) == bom }

// Flaws are what is wrong with an entry that can be read all the same.
type Flaws uint8

// The flaws.
const (
	InvalidUTF8 Flaws = 1 << iota
	PayloadNotJSON
	Unterminated
)

// Flaws returns those of the entry in b.Line.
func (b *Block) Flaws() (flaws Flaws) {
	if b.Line.Damage != nil {
		return 0
	}
	if !b.Decoder.ValidUTF8() {
		flaws |= InvalidUTF8
	}
	if b.Line.Outcome == logentry.Succeeded && !b.Decoder.PayloadIsJSON() {
		flaws |= PayloadNotJSON
	}
	if !b.Line.Terminated() {
		flaws |= Unterminated
	}
	return flaws
}

// BOMDamage describes a line that HasBOM.
func BOMDamage() *logentry.Damage {
	const cause = "the line starts with a byte order mark, which the application cannot read"
	return &logentry.Damage{Code: logentry.Encoding, Cause: cause}
}

// TooLong describes a line that is over the limit.
func TooLong(maxLine int) *logentry.Damage {
	cause := fmt.Sprintf("the line is longer than the limit of %d bytes", maxLine)
	return &logentry.Damage{Code: LineTooLong, Cause: cause}
}

func hole(maxLine int) *logentry.Damage {
	const format = "the line holds a run of NUL bytes, as copytruncate leaves it, that takes it past the limit of %d bytes"
	return &logentry.Damage{Code: logentry.NULBytes, Cause: fmt.Sprintf(format, maxLine)}
}

// Plausible reports whether a damaged line could have come from the producer,
// as far as its start tells.
func (l *Line) Plausible() bool {
	start := bytes.TrimLeft(l.Text, " \t")
	return len(start) == 0 || start[0] == '{' || start[0] == 0 || start[0] == bom[0]
}

// TrimLine returns a stored line without its line end or a BOM.
func TrimLine(raw []byte) []byte {
	raw = bytes.TrimSuffix(raw, []byte("\n"))
	raw = bytes.TrimSuffix(raw, []byte("\r"))
	return bytes.TrimPrefix(raw, []byte(bom))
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
		if b.maxLine > 0 && end-start > b.maxLine {
			damage = b.overLimit(b.Data[start:end])
		}
		if end > from && b.Data[end-1] == '\r' {
			end--
		}
		l.Raw, l.Text, l.Index, l.Start, l.Damage = b.Data[start:b.read], b.Data[from:end], b.lines, start, damage
		b.lines++
		if damage == nil {
			return true
		}
		if end > start {
			b.judgeUnterminated()
			return true
		}
	}
	if b.Unread == nil || b.unreadGiven {
		return false
	}
	*l = Line{Damage: b.Unread, Index: b.lines, Start: len(b.Data)}
	b.unreadGiven = true
	return true
}

func (b *Block) overLimit(line []byte) *logentry.Damage {
	if bytes.IndexByte(line, 0) >= 0 {
		return hole(b.maxLine)
	}
	return TooLong(b.maxLine)
}

// judgeUnterminated names the damage of a line that lacks its newline.
func (b *Block) judgeUnterminated() {
	l := &b.Line
	switch {
	case l.Terminated():
	case b.Unread != nil: // the line goes on into a hole
		l.Damage, b.unreadGiven = b.Unread, true
	case b.isTorn():
		l.Damage = &logentry.Damage{Code: TornTail, Cause: "the last line is incomplete, as a crash leaves it"}
	}
}

func (b *Block) isTorn() bool {
	l := &b.Line
	isFirst := b.Offset+int64(l.Start) == 0
	isOverLimit := b.maxLine > 0 && len(l.Raw) > b.maxLine
	switch l.Damage.Code {
	case logentry.MalformedLine, logentry.NULBytes, logentry.BlankLine:
		return !l.Damage.HidesRecord && len(l.Text) > 0 && !isOverLimit && (!isFirst || l.Plausible())
	}
	return false
}

// Lines counts the lines that end in the block, the empty ones too.
func (b *Block) Lines() int64 {
	lines := b.lines + int64(bytes.Count(b.Data[b.read:], []byte("\n")))
	if b.read > 0 && b.Data[b.read-1] != '\n' {
		lines--
	}
	if b.Unread != nil && b.Unread.Code == LineTooLong {
		lines++
	}
	return lines
}
