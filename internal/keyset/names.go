package keyset

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/maphash"
)

// A Batch is pairs of texts, hashed on one goroutine to be numbered on another.
type Batch struct {
	text []byte
	keys []batchKey
	ids  []int32
}

type batchKey struct {
	end  int
	hash uint32
}

// Add adds a pair.
func (b *Batch) Add(first, second []byte) {
	from := len(b.text)
	b.text = append(append(binary.AppendUvarint(b.text, uint64(len(first))), first...), second...)
	b.keys = append(b.keys, batchKey{len(b.text), uint32(maphash.Bytes(seeds[0], b.text[from:]))})
}

// Names numbers distinct pairs of texts from 0, in the order that it meets them.
// It holds no pointers, so a million of them cost the collector nothing. The zero
// value is empty.
type Names struct {
	text  []byte
	ends  []int
	slots []nameSlot
}

type nameSlot struct {
	hash uint32
	id   int32 // plus one
}

// Len returns how many distinct pairs there are.
func (n *Names) Len() int { return len(n.ends) }

// IDs returns the number of each pair in b, and empties b.
func (n *Names) IDs(b *Batch) []int32 {
	b.ids = b.ids[:0]
	from := 0
	for _, k := range b.keys {
		b.ids, from = append(b.ids, n.id(b.text[from:k.end], k.hash)), k.end
	}
	b.text, b.keys = b.text[:0], b.keys[:0]
	return b.ids
}

func (n *Names) id(key []byte, hash uint32) int32 {
	if 2*len(n.ends) >= len(n.slots) {
		n.grow()
	}
	for i := int(hash); ; i++ {
		slot := &n.slots[i&(len(n.slots)-1)]
		if slot.id == 0 {
			n.text = append(n.text, key...)
			n.ends = append(n.ends, len(n.text))
			*slot = nameSlot{hash, int32(len(n.ends))}
		}
		if slot.hash == hash && bytes.Equal(n.key(slot.id-1), key) {
			return slot.id - 1
		}
	}
}

func (n *Names) grow() {
	old := n.slots
	n.slots = make([]nameSlot, max(1024, 2*len(old)))
	for _, slot := range old {
		for i := int(slot.hash); slot.id != 0; i++ {
			if free := &n.slots[i&(len(n.slots)-1)]; free.id == 0 {
				*free = slot
				break
			}
		}
	}
}

func (n *Names) key(id int32) []byte {
	if id == 0 {
		return n.text[:n.ends[0]]
	}
	return n.text[n.ends[id-1]:n.ends[id]]
}

func (n *Names) split(id int32) (first, second []byte) {
	key := n.key(id)
	size, prefix := binary.Uvarint(key)
	return key[prefix:][:size], key[prefix:][size:]
}

// Pair returns the texts that have a number.
func (n *Names) Pair(id int32) (first, second string) {
	a, b := n.split(id)
	return string(a), string(b)
}

// Compare orders two numbers by their texts.
func (n *Names) Compare(a, b int32) int {
	a1, a2 := n.split(a)
	b1, b2 := n.split(b)
	return cmp.Or(bytes.Compare(a1, b1), bytes.Compare(a2, b2))
}
