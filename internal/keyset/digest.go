package keyset

import (
	"github.com/zeebo/xxh3"

	"jrnl/pkg/logentry"
)

// A Digest stands for a key on disk: unlike a Hash, it is the same in every process.
type Digest [16]byte

// DigestOf returns the digest of any text.
func DigestOf(text []byte) Digest { return xxh3.Hash128(text).Bytes() }

// Identity returns the digest that an entry shares with its repeats. The entry must have a key.
func Identity(e *logentry.Entry) Digest {
	var buf [192]byte
	return DigestOf(e.AppendIdentity(buf[:0]))
}

// Hash returns what a Set keeps of d.
func (d Digest) Hash() Hash { return Of(d[:]) }

// OfEntry returns the hash that an entry shares with its repeats, or the zero Hash if it has no key.
func OfEntry(e *logentry.Entry) Hash {
	if len(e.IdempotencyKey) == 0 {
		return Hash{}
	}
	return Identity(e).Hash()
}
