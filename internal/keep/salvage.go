package keep

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A Salvage counts what a repaired copy made of the damage.
type Salvage struct {
	Rescued  int64 `json:"rescued"`  // records taken out of damaged lines
	SetAside int64 `json:"setAside"` // lines of which something was left out
	Newer    int64 `json:"newer"`    // lines of a newer version, copied as they are
}

// RejectsFile is where, in a repaired copy, the bytes that were left out are saved.
const RejectsFile = segment.StateDir + "/rejects.txt"

// RepairTo writes a clean copy of a journal.
func (k *Keeper) RepairTo(j *journal.Journal, to Target) (*Copy, *Salvage, error) {
	counts := new(Salvage)
	c := &copier{Keeper: k, Target: to, j: j, salvages: true}
	c.Edit = Edit{Operation: "repair", WithActive: true, NewEditor: func() Editor { return &salvager{total: counts, copier: c} }}
	result, err := c.run()
	return result, counts, err
}

type salvager struct {
	total  *Salvage
	copier *copier

	decoder logentry.Decoder
	entry   logentry.Entry
	counts  Salvage
	rejects []segment.Line
	lost    int64
}

func (s *salvager) Line(b *segment.Block, out *Output) error {
	l := &b.Line
	switch {
	case l.Damage == nil && !l.HasBOM() && l.Terminated():
		return nil
	case l.Damage != nil && l.Damage.Code == logentry.VersionTooNew:
		s.counts.Newer++
		return nil
	case l.Damage != nil && l.Damage.Code == logentry.Encoding:
		return fault.Damage.New("%w", l.Damage).WithHint("iconv -f UTF-16 -t UTF-8 converts it")
	}
	out.Drop()
	if l.Damage == nil {
		out.Add(l.Text, &l.Entry)
		return nil
	}
	// A NUL stands for bytes that never reached the disk, so a record around one is not whole.
	text := l.Text
	if escaped := escapeControls(text); s.decoder.Decode(escaped, &s.entry) == nil {
		text = escaped
	}
	rest := bytes.Clone(text)
	for _, span := range s.decoder.Records(text) {
		record := text[span.From:span.To]
		if s.decoder.Decode(record, &s.entry) != nil {
			continue // of a newer version, which the saved line keeps
		}
		out.Add(record, &s.entry)
		clear(rest[span.From:span.To])
		s.counts.Rescued++
	}
	if len(bytes.Trim(rest, "\x00 \t\r,[]")) > 0 || bytes.IndexByte(text, 0) >= 0 {
		s.rejects = append(s.rejects, *l)
		// A fragment before a record is a torn tail that a later write has buried.
		if l.Plausible() && !l.Damage.HidesRecord && l.Damage.Code != logentry.NotAnEntry && (l.Damage.Code != segment.TornTail || s.copier.current.Sealed) {
			s.lost++
		}
	}
	return nil
}

// escapeControls escapes the control bytes, other than NUL, that early writers left raw in strings.
func escapeControls(line []byte) (escaped []byte) {
	inString := false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && i+1 < len(line):
			escaped = append(escaped, c, line[i+1])
			i++
		case inString && 0 < c && c < ' ':
			escaped = logentry.AppendEscaped(escaped, line[i:i+1])
		default:
			escaped, inString = append(escaped, c), inString != (c == '"')
		}
	}
	return escaped
}

func (s *salvager) Commit(at journal.Place) error {
	type reject struct {
		Path   string        `json:"path"`
		Line   int64         `json:"line"`
		Code   logentry.Code `json:"code"`
		Text   string        `json:"text,omitempty"`
		Base64 []byte        `json:"base64,omitempty"` // where the line is not UTF-8
	}
	var rejects []reject
	for _, l := range s.rejects {
		r := reject{Path: at.Part.Path, Line: at.Position(l.Index, l.Start).Line, Code: l.Damage.Code, Base64: l.Text}
		if utf8.Valid(l.Text) {
			r.Text, r.Base64 = string(l.Text), nil
		}
		rejects = append(rejects, r)
	}
	if fault := at.Block.Fault; fault != nil {
		rejects = append(rejects, reject{Path: at.Part.Path, Line: at.Position(0, 0).Line, Code: fault.Code})
		s.lost++
	}
	for _, r := range rejects {
		data, err := json.Marshal(r)
		if err == nil {
			err = s.copier.reject(fmt.Appendf(nil, "%s\n", data))
		}
		if err != nil {
			return err
		}
	}
	*s.total = Salvage{s.total.Rescued + s.counts.Rescued, s.total.SetAside + int64(len(rejects)), s.total.Newer + s.counts.Newer}
	s.copier.record.LinesLost += s.lost
	s.counts, s.rejects, s.lost = Salvage{}, s.rejects[:0], 0
	return nil
}
