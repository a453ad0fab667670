// Package keyset remembers many keys in little memory: a Set only that they were
// seen, and Names their text too.
package keyset

import "hash/maphash"

// A Hash stands for a key. It has 96 bits and is seeded for each process, so
// the chance that two of a billion keys collide is under 1 in 10^11, and nobody
// can choose keys that do.
type Hash [3]uint32

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// Of returns the hash of a key. It is never the zero Hash.
func Of(key []byte) Hash {
	a, b := maphash.Bytes(seeds[0], key), maphash.Bytes(seeds[1], key)
	return Hash{uint32(a), uint32(a >> 32), uint32(b) | 1}
}

const (
	pageSlots = 1 << 12
	pageLimit = pageSlots * 13 / 16
)

// A page is a table with linear probing, for the hashes that share their low bits.
type page [pageSlots]Hash

type pageRef struct {
	slots *page
	count *int32
	bits  uint8
}

// A Set takes at most 32 bytes a key. It grows by splitting one page at a time, so
// unlike a map it leaves no garbage and never holds two copies. The zero value is empty.
type Set struct {
	pages  []pageRef // indexed by the low bits of Hash[0]
	spare  page
	warmth uint32 // keeps the compiler from dropping a fetch
}

func (p *page) find(h Hash) *Hash {
	for i := h[1]; ; i++ {
		if slot := &p[i%pageSlots]; slot[2] == 0 || *slot == h {
			return slot
		}
	}
}

func (s *Set) pageOf(h Hash) pageRef { return s.pages[int(h[0])&(len(s.pages)-1)] }

// Has reports whether h was added.
func (s *Set) Has(h Hash) bool { return s.pages != nil && *s.pageOf(h).slots.find(h) == h }

// WarmRun is how many hashes are worth warming in a row.
const WarmRun = 64

// Warm fetches the memory that adding h will need. Warming many hashes before
// adding them lets the fetches overlap.
func (s *Set) Warm(h Hash) {
	if s.pages != nil {
		s.warmth += s.pageOf(h).slots[h[1]%pageSlots][2]
	}
}

// Add adds h, and reports whether it is new.
func (s *Set) Add(h Hash) bool {
	if s.pages == nil {
		s.pages = []pageRef{{new(page), new(int32), 0}}
	}
	p := s.pageOf(h)
	slot := p.slots.find(h)
	if *slot == h {
		return false
	}
	*slot = h
	if *p.count++; *p.count >= pageLimit {
		s.split(p, h)
	}
	return true
}

// split moves half of p, the page that holds h, to a new page.
func (s *Set) split(p pageRef, h Hash) {
	bit := 1 << p.bits
	if bit == len(s.pages) {
		s.pages = append(s.pages, s.pages...)
	}
	halves := [2]pageRef{{p.slots, p.count, p.bits + 1}, {new(page), new(int32), p.bits + 1}}
	for i := int(h[0]) & (bit - 1); i < len(s.pages); i += bit {
		s.pages[i] = halves[i>>p.bits&1]
	}
	s.spare, *p.slots, *p.count = *p.slots, page{}, 0
	for _, old := range &s.spare {
		if old[2] != 0 {
			half := &halves[old[0]>>p.bits&1]
			*half.slots.find(old) = old
			*half.count++
		}
	}
}
