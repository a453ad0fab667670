package logentry

import (
	"bytes"
	"errors"
	"fmt"
)

// A Code is the stable name of one kind of damage.
type Code string

// The damage that a single line can show.
const (
	MalformedLine Code = "malformed-line"
	MergedRecords Code = "merged-records"
	NULBytes      Code = "nul-bytes"
	VersionTooNew Code = "version-too-new"
	BadField      Code = "bad-field"
	NotAnEntry    Code = "not-an-entry"
	BlankLine     Code = "blank-line"
	Encoding      Code = "encoding"
)

// Damage says why a line holds no entry. It never quotes the line, which may
// hold a secret.
type Damage struct {
	Code  Code
	Cause string

	// Column is the byte at which the JSON goes wrong, counted from 1, or 0.
	Column int

	// HidesRecord is set if a whole record is part of the line.
	HidesRecord bool

	// Foreign is set if a file that starts with this line is not NDJSON at all.
	Foreign bool
}

func (d *Damage) Error() string {
	if d.Column > 0 {
		return fmt.Sprintf("%s (at byte %d)", d.Cause, d.Column)
	}
	return d.Cause
}

// damage judges a well-formed object, given the first field that had an unfit value.
func (e *Entry) damage(bad Field) *Damage {
	if e.V <= Version && bad == Unknown && len(e.ActionType) > 0 {
		return nil
	}
	return e.describe(bad)
}

func (e *Entry) describe(bad Field) *Damage {
	want := "a string"
	switch {
	case e.V > Version:
		return &Damage{Code: VersionTooNew, Cause: fmt.Sprintf("the line has format version %d, and only %d is known", e.V, Version)}
	case bad == Unknown:
		return &Damage{Code: NotAnEntry, Cause: "this object has no actionType, so it is not a journal entry"}
	case bad == Seq:
		want = "an integer from 0 to 2^64-1"
	case bad == TimestampMs:
		want = "a signed 64-bit integer"
	case bad == V:
		want = "an integer from 0 to 2^32-1"
	case bad == OutcomeField:
		want = `"Succeeded" or "Failed"`
	}
	return &Damage{Code: BadField, Cause: bad.String() + " must be " + want}
}

// faultIn makes line the decoder's text, and returns where other bytes follow its
// first object, or the complement of where that object goes wrong.
func (d *Decoder) faultIn(line []byte) int {
	d.Reset(line)
	d.text, d.from, d.index.tooDeep = line, 0, false
	var e Entry
	end, _ := d.object(skipSpace(line, 0), &e)
	if end < 0 {
		return end
	}
	return skipSpace(line, end)
}

// diagnose names the damage in a line that is not one object.
func (d *Decoder) diagnose(line []byte) *Damage {
	at := d.faultIn(line)
	damage := d.syntaxDamage(max(at, ^at))
	if damage.Code == BlankLine || damage.Code == Encoding {
		return damage
	}
	records := d.records(at)
	damage.HidesRecord = len(records) > 0
	switch {
	case bytes.IndexByte(line, 0) >= 0:
		damage.Code, damage.Cause, damage.Column = NULBytes, "the line holds NUL bytes, as a crash leaves them", 0
		if damage.HidesRecord {
			damage.Cause += ", and a whole record"
		}
	case !damage.HidesRecord || damage.Foreign:
	case len(records) > 1 && line[records[0].To] == '\r':
		return &Damage{Code: MergedRecords, HidesRecord: true, Foreign: true,
			Cause: "the lines end in CR alone, so the application sees a single line"}
	case len(records) > 1 && records[0].From == skipSpace(line, 0):
		return &Damage{Code: MergedRecords, HidesRecord: true,
			Cause: fmt.Sprintf("%d records share this line, and the application reads only the first", len(records))}
	default:
		return &Damage{Code: MergedRecords, HidesRecord: true, Cause: "a whole record shares this line with other bytes"}
	}
	return damage
}

// syntaxDamage describes the fault at offset at.
func (d *Decoder) syntaxDamage(at int) *Damage {
	line := d.text
	start := skipSpace(line, 0)
	first, second := byteAt(line, start), skipSpace(line, start+1)
	damage := &Damage{Code: MalformedLine}
	switch c := byteAt(line, at); {
	case start == len(line):
		damage.Code, damage.Cause = BlankLine, "the line holds only spaces, which the application reads as an empty entry"
	case isUTF16(line):
		damage.Code, damage.Cause, damage.Foreign = Encoding, "the text is UTF-16, as Windows PowerShell's > writes it, and a journal is UTF-8", true
	case first == '[' && (second == len(line) || line[second] == '{'):
		damage.Cause, damage.Foreign = "this is a JSON array, and a journal has one object on each line", true
	case first == '{' && second == len(line):
		damage.Cause, damage.Foreign = "this is pretty-printed JSON, and a journal has each entry on one line", true
	case first != '{':
		damage.Cause = "the line is not a JSON object"
	case isCut(line, at):
		damage.Cause = "the line ends in the middle of a record"
	case d.index.tooDeep:
		damage.Cause = fmt.Sprintf("JSON is nested deeper than the limit of %d", MaxDepth)
	case c < ' ':
		damage.Cause, damage.Column = "a control byte is not escaped", at+1
	case line[at-1] == '\\':
		damage.Cause, damage.Column = "an escape is unknown, or half of a surrogate pair", at
	default:
		damage.Cause, damage.Column = "the line is not valid JSON", at+1
	}
	return damage
}

func isUTF16(line []byte) bool {
	for _, start := range []string{"\xFF\xFE", "\xFE\xFF", "{\x00\"\x00", "\x00{\x00\""} {
		if bytes.HasPrefix(line, []byte(start)) {
			return true
		}
	}
	return false
}

// A Span is the part [From:To] of a line.
type Span struct{ From, To int }

// Records finds the whole records in a damaged line.
func (d *Decoder) Records(line []byte) []Span {
	return d.records(d.faultIn(line))
}

// isCut reports whether a fault at that offset is only the end of the line,
// perhaps within an escape.
func isCut(line []byte, at int) bool {
	return at >= len(line) || at > 0 && line[at-1] == '\\' && line[at] == 'u' && len(line)-at < 12 && bytes.IndexByte(line[at:], '"') < 0
}

// records tries an entry at each opening brace. In a line that is merely cut,
// an inner object is a value unless it starts as the producer's records do.
func (d *Decoder) records(faultAt int) (spans []Span) {
	line := d.text
	cut := faultAt < 0 && isCut(line, ^faultAt)
	var e Entry
	budget := 16*len(line) + 4096 // nested braces would take quadratic time
	i := 0
	if faultAt < 0 { // the object at the start has been tried
		i = min(1, len(line))
	}
	for budget > 0 {
		n := bytes.IndexByte(line[i:], '{')
		if n < 0 {
			break
		}
		from := i + n
		i = from + 1
		if byteAt(line, skipSpace(line, i)) != '"' || cut && !bytes.HasPrefix(line[i:], []byte(`"seq"`)) {
			continue
		}
		end, damage := d.object(from, &e)
		if end >= 0 && (damage == nil || damage.Code == VersionTooNew) {
			spans, i = append(spans, Span{from, end}), end
		}
		budget -= max(end, ^end) - from
	}
	return spans
}

// IsDamage reports whether err is, or wraps, a *Damage.
func IsDamage(err error) bool {
	_, is := errors.AsType[*Damage](err)
	return is
}
