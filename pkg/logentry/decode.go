package logentry

import (
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// A Decoder reads lines. Its zero value is ready, and it allocates nothing once
// it has seen its longest line. It serves one goroutine.
type Decoder struct {
	line index
	doc  index // of a document that is checked on its own

	// skips is how far the key that last followed each field lay from the one
	// that the producer would write. The slot after Unknown is for the first key.
	skips [16]Field

	payloadFrom, payloadTo int
	scratch                []byte
}

// A keyPattern matches a quoted key as two words.
type keyPattern struct {
	words, masks [2]uint64
	size         int
}

var keyPatterns = func() (patterns [16]keyPattern) {
	for f, key := range fieldKeys {
		var text, mask [16]byte
		p := &patterns[f]
		p.size = copy(text[:], `"`+key+`"`)
		for i := range p.size {
			mask[i] = 0xFF
		}
		for i := range p.words {
			p.words[i] = binary.LittleEndian.Uint64(text[8*i:])
			p.masks[i] = binary.LittleEndian.Uint64(mask[8*i:])
		}
	}
	patterns[Unknown].words[0], patterns[beforeFirst].words[0] = 1, 1 // match nothing
	return patterns
}()

const beforeFirst = Unknown + 1

// Decode reads a line, without its newline, into e. It follows the producer:
// keys are case-sensitive and may be absent, the last duplicate wins, and null
// is no value. Any error is a *Damage.
func (d *Decoder) Decode(line []byte, e *Entry) error {
	d.line.reset(line)
	end, damage := d.object(skipSpace(line, 0), e)
	if end < 0 || skipSpace(line, end) < len(line) {
		return d.diagnose(end)
	}
	if damage != nil {
		return damage
	}
	return nil
}

// object reads the object that starts at i. If it is valid JSON but no entry,
// damage says why.
func (d *Decoder) object(i int, e *Entry) (end int, damage *Damage) {
	text, stops := d.line.text, d.line.stops
	*e = Entry{V: Version, Extra: e.Extra[:0]}
	d.payloadFrom, d.payloadTo = 0, 0
	if byteAt(text, i) != '{' {
		return ^i, nil
	}
	if i = skipSpace(text, i+1); byteAt(text, i) == '}' {
		return i + 1, e.damage(Unknown)
	}
	bad := Unknown
	for f := beforeFirst; ; {
		skip, expected := &d.skips[f&15], f+1
		f = (expected + *skip) & 15
		p := &keyPatterns[f]
		var key Text
		if i+16 <= len(text) && (binary.LittleEndian.Uint64(text[i:])&p.masks[0]^p.words[0])|
			(binary.LittleEndian.Uint64(text[i+8:])&p.masks[1]^p.words[1]) == 0 {
			i += p.size
		} else {
			from := skipSpace(text, i)
			if i = d.line.skipString(from); i < 0 {
				return i, nil
			}
			key = text[from+1 : i-1]
			f = FieldOf(key.Value())
			*skip = f - expected
		}
		if byteAt(text, i) != ':' {
			if i = skipSpace(text, i); byteAt(text, i) != ':' {
				return ^i, nil
			}
		}
		if i++; byteAt(text, i) <= ' ' {
			i = skipSpace(text, i)
		}

		from := i
		if dst := e.Text(f); dst != nil && byteAt(text, i) == '"' {
			if i = stops.next(i + 1); byteAt(text, i) != '"' {
				return ^i, nil
			}
			*dst = text[from+1 : i]
			if f == Payload {
				d.payloadFrom, d.payloadTo = from+1, i
			}
			i++
		} else if i = d.scalar(f, from, e); i < 0 {
			if i = d.line.skipValue(text, from, false); i < 0 {
				return i, nil
			}
			if f == Unknown {
				e.Extra = append(e.Extra, Member{key, text[from:i]})
			} else if bad == Unknown {
				bad = f
			}
		}

		if byteAt(text, i) != ',' {
			if i = skipSpace(text, i); byteAt(text, i) == '}' {
				return i + 1, e.damage(bad)
			} else if byteAt(text, i) != ',' {
				return ^i, nil
			}
		}
		i++
	}
}

// scalar reads the value of a field that is not text. It returns a negative
// offset if f is no such field, or if the value does not suit it.
func (d *Decoder) scalar(f Field, i int, e *Entry) int {
	text := d.line.text
	switch f {
	case Seq:
		if n, end, ok := readUint(text, i); ok {
			e.Seq = n
			return end
		}
	case TimestampMs:
		if byteAt(text, i) == '-' {
			if n, end, ok := readUint(text, i+1); ok && n <= -math.MinInt64 {
				e.TimestampMs = -int64(n)
				return end
			}
		} else if n, end, ok := readUint(text, i); ok && n <= math.MaxInt64 {
			e.TimestampMs = int64(n)
			return end
		}
	case V:
		if n, end, ok := readUint(text, i); ok {
			e.V, e.storedV = uint32(min(n, math.MaxUint32)), text[i:end]
			return end
		}
	case OutcomeField:
		if end := d.line.skipString(i); end >= 0 {
			name := text[i+1 : end-1]
			if string(name) != "Succeeded" {
				name = Text(name).Value()
			}
			switch string(name) {
			case "Succeeded":
				e.Outcome = Succeeded
				return end
			case "Failed":
				e.Outcome = Failed
				return end
			}
		}
	}
	return -1
}

// ValidUTF8 reports whether the line last decoded is UTF-8.
func (d *Decoder) ValidUTF8() bool {
	return d.line.highTo == 0 || utf8.Valid(d.line.text[d.line.highFrom:d.line.highTo])
}

// PayloadIsJSON reports whether the payload of the entry last decoded is JSON.
func (d *Decoder) PayloadIsJSON() bool {
	text := d.line.text[:d.payloadTo]
	if d.line.skipValue(text, d.payloadFrom, true) == len(text) {
		return true
	}
	d.scratch = Text(text[d.payloadFrom:]).AppendValue(d.scratch[:0])
	return d.IsJSON(d.scratch)
}

// IsJSON reports whether doc is one JSON value, by the rules that hold for a
// line: no deeper than MaxDepth, and with no half of a surrogate pair.
func (d *Decoder) IsJSON(doc []byte) bool {
	d.doc.reset(doc)
	end := d.doc.skipValue(doc, 0, false)
	return end >= 0 && skipSpace(doc, end) == len(doc)
}
