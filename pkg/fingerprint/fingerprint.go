// Package fingerprint works with shapes, the producer's descriptions of its
// payloads, and with the fingerprints that it stamps entries with.
package fingerprint

import (
	"fmt"
	"hash/fnv"
	"regexp"
	"strconv"
)

// Scheme is the scheme that the producer stamps with today. Scheme 1 is the same
// with each x{...} written as x.
const Scheme = 2

// A Fingerprint is the 64-bit FNV-1a of a shape's text.
type Fingerprint struct {
	Scheme int
	Hash   uint64
}

var fingerprintRE = regexp.MustCompile(`^(\d{1,4}):([0-9a-fA-F]{16})$`)

// Parse reads a fingerprint such as 2:8c38bd160c0cf832.
func Parse(text string) (Fingerprint, error) {
	m := fingerprintRE.FindStringSubmatch(text)
	if m == nil {
		return Fingerprint{}, fmt.Errorf("%q is not a fingerprint: a scheme, a colon and 16 hex digits", text)
	}
	// The pattern keeps both in range.
	scheme, _ := strconv.Atoi(m[1])
	hash, _ := strconv.ParseUint(m[2], 16, 64)
	return Fingerprint{scheme, hash}, nil
}

func (f Fingerprint) String() string { return fmt.Sprintf("%d:%016x", f.Scheme, f.Hash) }

// Fingerprint returns the shape's fingerprint in scheme 1 or 2.
func (s *Shape) Fingerprint(scheme int) Fingerprint {
	h := fnv.New64a()
	h.Write([]byte(s.text(scheme, 0)))
	return Fingerprint{scheme, h.Sum64()}
}

// Stamps returns the stamps that prove a payload to have this shape, today's
// first. One of scheme 1 does only if the shape names no type: grams and litres
// were both x there.
func (s *Shape) Stamps() []string {
	stamps := []string{s.Fingerprint(Scheme).String()}
	if s.text(1, 0) == s.String() {
		stamps = append(stamps, s.Fingerprint(1).String())
	}
	return stamps
}
