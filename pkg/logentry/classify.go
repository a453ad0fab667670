package logentry

import "encoding/binary"

// classes has one bit for each of 64 bytes.
type classes struct {
	quote, backslash, control, high uint64
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// zeroBytes sets the top bit of each byte of w that is zero, and no other bit.
func zeroBytes(w uint64) uint64 { return ^((w&^highBits + ^uint64(highBits)) | w) & highBits }

func equalBytes(w uint64, c byte) uint64 { return zeroBytes(w ^ lowBits*uint64(c)) }

func controlBytes(w uint64) uint64 { return zeroBytes(w & (lowBits * 0xE0)) }

// classifyPortable fills out, which has one element for each 64 bytes of text.
func classifyPortable(text []byte, out []classes) {
	gather := func(tops uint64) uint64 { return tops * 0x0002040810204081 >> 56 }
	for k := range out {
		chunk := text[k*64:]
		var c classes
		for i := 0; i < 64; i += 8 {
			w := binary.LittleEndian.Uint64(chunk[i:])
			c.quote |= gather(equalBytes(w, '"')) << i
			c.backslash |= gather(equalBytes(w, '\\')) << i
			c.control |= gather(controlBytes(w)) << i
			c.high |= gather(w&highBits) << i
		}
		out[k] = c
	}
}
