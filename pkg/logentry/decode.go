package logentry

import (
	"bytes"
	"encoding/binary"
	"math"
	"unicode/utf8"
)

// A Decoder reads lines. Its zero value is ready, and it allocates nothing once
// it has seen its longest line. It serves one goroutine.
type Decoder struct {
	index index
	doc   index    // of a document that is checked on its own
	probe *Decoder // for a second look at a damaged line

	// The line last decoded is text[from:], and text is a prefix of index.text.
	text     []byte
	from     int
	payload  Text
	nextHigh int // no byte from the line's start up to here is beyond ASCII

	// skips is how far the key that last followed each field lay from the one
	// that the producer would write. The slot after Unknown is for the first key.
	skips   [16]Field
	scratch []byte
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
	d.Reset(line)
	if damage := d.finish(0, len(line), d.begin(0, e), e); damage != nil {
		return damage
	}
	return nil
}

// Reset prepares to decode the lines of text with DecodeLine, which is faster
// than giving each to Decode.
func (d *Decoder) Reset(text []byte) {
	d.index.reset(text)
	d.nextHigh = -1
}

// DecodeLine is Decode for the line that starts at that offset of the text. It
// returns the offset of the line's newline, or else the end of the text.
func (d *Decoder) DecodeLine(from int, e *Entry) (end int, damage *Damage) {
	text, i := d.index.text, d.begin(from, e)
	if byteAt(text, i) == '}' && byteAt(text, i+1) == '\n' {
		d.text, d.from, d.payload = text[:i+1], from, e.Payload
		return i + 1, e.damage(Unknown)
	}
	if end = i; i == lost {
		end = from
	}
	if n := bytes.IndexByte(text[end:], '\n'); n >= 0 {
		end += n
	} else {
		end = len(text)
	}
	return end, d.finish(from, end, i, e)
}

func (e *Entry) clear() {
	extra := e.Extra[:0]
	*e = Entry{}
	e.V, e.Extra = Version, extra
}

func (d *Decoder) begin(from int, e *Entry) int {
	if from < d.from {
		d.nextHigh = -1
	}
	e.clear()
	return d.expected(from, e)
}

// finish reads the line text[from:to] on from offset i, where begin stopped.
func (d *Decoder) finish(from, to, i int, e *Entry) (damage *Damage) {
	d.text, d.from = bytes.TrimSuffix(d.index.text[:to], []byte("\r")), from
	if i == lost {
		i, damage = d.object(skipSpace(d.text, from), e)
	} else {
		i, damage = d.members(i, ',', e)
	}
	if d.payload = e.Payload; i < 0 || skipSpace(d.text, i) < len(d.text) {
		if d.probe == nil {
			d.probe = new(Decoder)
		}
		return d.probe.diagnose(d.text[min(from, len(d.text)):])
	}
	return damage
}

// object reads the object that starts at i. If it is valid JSON but no entry,
// damage says why.
func (d *Decoder) object(i int, e *Entry) (end int, damage *Damage) {
	e.clear()
	if byteAt(d.text, i) != '{' {
		return ^i, nil
	}
	if end = skipSpace(d.text, i+1); byteAt(d.text, end) == '}' {
		return end + 1, e.damage(Unknown)
	}
	return d.members(i, '{', e)
}

// members reads the rest of an object, in any order and spelling. At i is the
// separator that comes before the next member, or the object's end.
func (d *Decoder) members(i int, separator byte, e *Entry) (end int, damage *Damage) {
	text, stops, bad := d.text, d.index.stops, Unknown
	for f := beforeFirst; ; separator = ',' {
		if byteAt(text, i) != separator {
			if i = skipSpace(text, i); byteAt(text, i) == '}' {
				return i + 1, e.damage(bad)
			} else if byteAt(text, i) != separator {
				return ^i, nil
			}
		}
		if i++; byteAt(text, i) <= ' ' {
			i = skipSpace(text, i)
		}

		skip, expected := &d.skips[f&15], f+1
		f = (expected + *skip) & 15
		p := &keyPatterns[f]
		var key Text
		if i+16 <= len(text) && (binary.LittleEndian.Uint64(text[i:])&p.masks[0]^p.words[0])|
			(binary.LittleEndian.Uint64(text[i+8:])&p.masks[1]^p.words[1]) == 0 {
			i += p.size
		} else {
			from := i
			if i = d.index.skipString(text, from); i < 0 {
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
			end := stops.next(i + 1)
			if i = take(dst, text, i+1, end); i == lost {
				return ^end, nil
			}
		} else if i = d.scalar(f, from, e); i < 0 {
			if i = d.index.skipValue(text, from, false); i < 0 {
				return i, nil
			}
			if f == Unknown {
				e.Extra = append(e.Extra, Member{key, text[from:i]})
			} else if bad == Unknown {
				bad = f
			}
		}
	}
}

// scalar reads the value of a field that is not text. It returns a negative
// offset if f is no such field, or if the value does not suit it.
func (d *Decoder) scalar(f Field, i int, e *Entry) int {
	text := d.text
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
		if end := d.index.skipString(text, i); end >= 0 {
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
	if d.nextHigh < d.from {
		d.nextHigh = d.index.high.next(d.from)
	}
	for d.nextHigh < len(d.text) {
		// Go on to a stretch of ASCII, where no character can be cut in two.
		end := d.nextHigh &^ 7
		for end < len(d.text) && uint32(load(d.index.high, end>>3)) != 0 {
			end += 32
		}
		end = min(end, len(d.text))
		if !utf8.Valid(d.text[d.nextHigh:end]) {
			return false
		}
		d.nextHigh = d.index.high.next(end)
	}
	return true
}

// PayloadIsJSON reports whether the payload of the entry last decoded is JSON.
func (d *Decoder) PayloadIsJSON() bool {
	if len(d.payload) == 0 {
		return false
	}
	from := cap(d.text) - cap(d.payload) // both end where their buffer does
	if end := from + len(d.payload); d.index.skipValue(d.text[:end], from, true) == end {
		return true
	}
	d.scratch = d.payload.AppendValue(d.scratch[:0])
	return d.IsJSON(d.scratch)
}

// IsJSON reports whether doc is one JSON value, by the rules that hold for a
// line: no deeper than MaxDepth, and with no half of a surrogate pair.
func (d *Decoder) IsJSON(doc []byte) bool {
	d.doc.reset(doc)
	end := d.doc.skipValue(doc, 0, false)
	return end >= 0 && skipSpace(doc, end) == len(doc)
}
