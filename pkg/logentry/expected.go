package logentry

import (
	"math"
	"unsafe"
)

// A window is enough bytes to hold any key with what surrounds it.
type window [24]byte

var nothing window

// peek returns the bytes at i, or zeros if too few are left.
func peek(text []byte, i int) *window {
	if i+len(nothing) > len(text) {
		return &nothing
	}
	return (*window)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(text)), i))
}

// lost is an offset past the end of any text.
const lost = math.MaxInt / 2

// take points t at text[from:to], and returns the offset after its closing quote.
func take(t *Text, text []byte, from, to int) int {
	if byteAt(text, to) != '"' {
		return lost
	}
	*t = text[from:to]
	return to + 1
}

// expected reads the members of the object at i for as long as they are spelled
// and ordered as some generation of the producer writes them. It returns the
// offset after the last one that it read, or lost to have all of them read again
// by members. It never passes a newline, since no key or string holds one.
func (d *Decoder) expected(i int, e *Entry) int {
	text, stops := d.index.text, d.index.stops
	if string(peek(text, i)[:7]) != `{"seq":` {
		return lost
	}
	var ok bool
	if e.Seq, i, ok = readUint(text, i+7); !ok {
		return lost
	}
	if string(peek(text, i)[:14]) == `,"modelType":"` {
		i = take(&e.ModelType, text, i+14, stops.next(i+14))
	}
	if string(peek(text, i)[:14]) == `,"entityKey":"` {
		i = take(&e.EntityKey, text, i+14, stops.next(i+14))
	}
	if string(peek(text, i)[:15]) == `,"actionType":"` {
		i = take(&e.ActionType, text, i+15, stops.next(i+15))
	}
	if string(peek(text, i)[:12]) == `,"payload":"` {
		i = take(&e.Payload, text, i+12, stops.next(i+12))
	}
	if string(peek(text, i)[:11]) == `,"schema":"` {
		i = take(&e.Schema, text, i+11, stops.next(i+11))
	}
	if string(peek(text, i)[:11]) == `,"result":"` {
		i = take(&e.Result, text, i+11, stops.next(i+11))
	}
	if w := peek(text, i); string(w[:16]) == `,"outcome":"Succ` && string(w[16:22]) == `eeded"` {
		i += 22
	} else if string(w[:19]) == `,"outcome":"Failed"` {
		e.Outcome, i = Failed, i+19
	}
	if string(peek(text, i)[:10]) == `,"error":"` {
		i = take(&e.Error, text, i+10, stops.next(i+10))
	}
	if string(peek(text, i)[:14]) == `,"principal":"` {
		i = take(&e.Principal, text, i+14, stops.next(i+14))
	}
	if string(peek(text, i)[:15]) == `,"timestampMs":` {
		if ms, end, ok := readUint(text, i+15); ok && ms <= math.MaxInt64 {
			e.TimestampMs, i = int64(ms), end
		}
	}
	if w := peek(text, i); string(w[:16]) == `,"idempotencyKey` && string(w[15:19]) == `y":"` {
		i = take(&e.IdempotencyKey, text, i+19, stops.next(i+19))
	}
	if w := peek(text, i); string(w[:6]) == `,"v":1` && (w[6] == ',' || w[6] == '}') {
		e.storedV, i = text[i+5:i+6], i+6
	}
	if w := peek(text, i); string(w[:16]) == `,"causalParentId` && string(w[15:19]) == `d":"` {
		i = take(&e.CausalParentID, text, i+19, stops.next(i+19))
	}
	return i
}
