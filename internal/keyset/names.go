package keyset

import (
	"encoding/binary"
	"hash/maphash"
	"math/bits"
	"math/rand/v2"
)

// Names numbers distinct texts from 0, in the order that it meets them. Each text
// belongs to a group, such as the number of its model. A short text is compared as
// three words, which is several times faster than a map. The zero value is empty.
type Names struct {
	slots []int32 // ids plus one
	pages [][]name
	count int32
	long  []byte // the texts that do not fit into a name
}

const (
	maxShort  = 24
	pageNames = 1 << 10
)

// A name holds a short text, padded with zeros. For a long one it holds the hash,
// and the offset in long.
type name struct {
	a, b, c     uint64
	group, size int32
}

var nameSeeds = [3]uint64{rand.Uint64(), rand.Uint64(), rand.Uint64()}

func wordsOf(text []byte) (a, b, c uint64) {
	if len(text) > maxShort {
		return maphash.Bytes(seeds[0], text), 0, 0
	}
	if cap(text) < maxShort {
		var padded [maxShort]byte
		text = padded[:copy(padded[:], text)]
	}
	words, masks := (*[maxShort]byte)(text[:maxShort]), &shortMasks[len(text)]
	return binary.LittleEndian.Uint64(words[:]) & masks[0], binary.LittleEndian.Uint64(words[8:]) & masks[1], binary.LittleEndian.Uint64(words[16:]) & masks[2]
}

var shortMasks = func() (masks [maxShort + 1][3]uint64) {
	for size := range masks {
		for i := range masks[size] {
			masks[size][i] = 1<<(8*max(0, size-8*i)) - 1
		}
	}
	return masks
}()

func mix(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

func hashOf(a, b, c uint64, group int32) int {
	return int(mix(mix(a^nameSeeds[0], b^nameSeeds[1])^c, uint64(group)^nameSeeds[2]) >> 33)
}

// Len returns how many distinct texts there are.
func (n *Names) Len() int { return int(n.count) }

func (n *Names) at(id int32) *name { return &n.pages[uint32(id)/pageNames][uint32(id)%pageNames] }

// ID returns the number of a text. A new text gets the next one.
func (n *Names) ID(group int32, text []byte) int32 {
	if 3*int(n.count) >= len(n.slots) {
		n.grow()
	}
	a, b, c := wordsOf(text)
	for i := hashOf(a, b, c, group); ; i++ {
		slot := &n.slots[i&(len(n.slots)-1)]
		if *slot == 0 {
			*slot = n.add(name{a, b, c, group, int32(len(text))}, text) + 1
			return *slot - 1
		}
		have := n.at(*slot - 1)
		if have.a != a || have.group != group || int(have.size) != len(text) {
			continue
		}
		if len(text) <= maxShort && have.b == b && have.c == c || len(text) > maxShort && string(n.long[have.b:][:len(text)]) == string(text) {
			return *slot - 1
		}
	}
}

func (n *Names) add(entry name, text []byte) int32 {
	if len(text) > maxShort {
		entry.b, n.long = uint64(len(n.long)), append(n.long, text...)
	}
	if int(n.count) == len(n.pages)*pageNames {
		n.pages = append(n.pages, make([]name, pageNames))
	}
	*n.at(n.count) = entry
	n.count++
	return n.count - 1
}

func (n *Names) grow() {
	n.slots = make([]int32, max(1024, 2*len(n.slots)))
	for id := range n.count {
		entry := *n.at(id)
		if entry.size > maxShort {
			entry.b = 0
		}
		i := hashOf(entry.a, entry.b, entry.c, entry.group)
		for n.slots[i&(len(n.slots)-1)] != 0 {
			i++
		}
		n.slots[i&(len(n.slots)-1)] = id + 1
	}
}

// Group returns the group of the text that has a number.
func (n *Names) Group(id int32) int32 { return n.at(id).group }

// AppendText appends the text that has a number.
func (n *Names) AppendText(dst []byte, id int32) []byte {
	entry := n.at(id)
	if entry.size > maxShort {
		return append(dst, n.long[entry.b:][:entry.size]...)
	}
	end := len(dst) + int(entry.size)
	for _, word := range [...]uint64{entry.a, entry.b, entry.c} {
		dst = binary.LittleEndian.AppendUint64(dst, word)
	}
	return dst[:end]
}

// Text returns the text that has a number.
func (n *Names) Text(id int32) string { return string(n.AppendText(nil, id)) }

// Reset empties n, and keeps its memory.
func (n *Names) Reset() {
	clear(n.slots)
	n.count, n.long = 0, n.long[:0]
}
