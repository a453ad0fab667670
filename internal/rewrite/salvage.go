package rewrite

import (
	"bytes"

	"jrnl/internal/copier"
	"jrnl/internal/exit"
	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A salvager takes every whole record out of the lines of one block at a time.
type salvager struct {
	rejoined *journal.Split // the record that ends in the segment's first line, or nil
	isSplit  bool           // the segment's torn tail is rejoined in the next
	rescue   *rescue
	decoder  logentry.Decoder
	entry    logentry.Entry

	salvaged
}

// salvaged is what became of one block.
type salvaged struct {
	rescued, newer, lost int64
	edits                []journal.Edit
	rejects              []segment.Line
	seen                 []keyset.Hash // for a rescue
	hasLines, hasEntries bool
	firstSeq, lastSeq    uint64
}

func (s *salvager) reset() {
	s.salvaged = salvaged{edits: s.edits[:0], rejects: s.rejects[:0], seen: s.seen[:0]}
}

func (s *salvager) Line(b *journal.Block, out *copier.Output) error {
	l := &b.Line
	var code logentry.Code
	if l.Damage != nil {
		code = l.Damage.Code
	} else if s.keep(&l.Entry); l.Terminated() && !l.HasBOM() {
		return nil
	}
	switch code {
	case logentry.VersionTooNew:
		s.newer++
		return nil
	case segment.LineTooLong:
		return exit.Damage.New("%w", l.Damage).WithHint("if the line is real, raise --max-line")
	case logentry.Encoding:
		return exit.Damage.New("%w", l.Damage).WithHint("iconv -f UTF-16 -t UTF-8 converts it")
	}
	out.Drop()
	before := out.Added()
	switch {
	case l.Damage == nil:
		out.Add(l.Text, &l.Entry)
	case s.isSplit && b.Last && !l.Terminated():
	case s.rejoined != nil && b.Offset+int64(l.End()) == s.rejoined.End:
		s.add(s.rejoined.Record, out)
	case l.Damage.Code == segment.BadCompression:
		s.rejects, s.lost = append(s.rejects, *l), s.lost+1
	default:
		s.salvage(l, b.Range.Sealed, out)
	}
	edit := journal.Edit{From: b.Offset + int64(l.Start), To: b.Offset + int64(l.End()), Bytes: int64(out.Added() - before)}
	edit.Rescued = l.Damage != nil && edit.Bytes > 0
	s.edits = append(s.edits, edit)
	return nil
}

func (s *salvager) keep(e *logentry.Entry) {
	if !s.hasEntries {
		s.firstSeq, s.hasEntries = e.Seq, true
	}
	if s.lastSeq = e.Seq; s.rescue != nil {
		s.seen = append(s.seen, identity(e))
	}
}

// add copies a record, and reports whether it could. One of a newer version stays in its saved line.
func (s *salvager) add(record []byte, out *copier.Output) bool {
	if s.decoder.Decode(record, &s.entry) != nil {
		return false
	}
	out.Add(record, &s.entry)
	s.keep(&s.entry)
	s.rescued++
	return true
}

func (s *salvager) salvage(l *segment.Line, isSealed bool, out *copier.Output) {
	// A NUL stands for bytes that never reached the disk, so a record around one is not whole.
	text, hasNUL := l.Text, bytes.IndexByte(l.Text, 0) >= 0
	if !hasNUL {
		if escaped := escapeControls(text); s.decoder.Decode(escaped, &s.entry) == nil {
			text = escaped
		}
	}
	rest, records := bytes.Clone(text), s.decoder.Records(text)
	for _, span := range records {
		if s.add(text[span.From:span.To], out) {
			clear(rest[span.From:span.To])
		}
	}
	hasRest := len(bytes.Trim(rest, "\x00 \t\r,[]")) > 0
	if !hasRest && !hasNUL {
		return
	}
	s.rejects = append(s.rejects, *l)
	s.hasLines = s.hasLines || hasRest && l.Terminated()
	// A fragment before a record is a torn tail that a later write has buried, and a hole is
	// followed by the rest of its line.
	isHarmless := len(records) > 0 || l.Damage.Code == segment.TornTail && !isSealed ||
		!hasRest && !l.Terminated() && l.Damage.Code == logentry.NULBytes
	if l.Plausible() && l.Damage.Code != logentry.NotAnEntry && !isHarmless {
		s.lost++
	}
}

// escapeControls escapes the control bytes that early writers left raw in strings.
func escapeControls(line []byte) (escaped []byte) {
	inString := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line):
			escaped = append(escaped, c, line[i+1])
			i++
		case inString && c < ' ':
			escaped = logentry.AppendEscaped(escaped, line[i:i+1])
		default:
			escaped, inString = append(escaped, c), inString != (c == '"')
		}
	}
	return escaped
}
