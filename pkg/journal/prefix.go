package journal

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"github.com/zeebo/xxh3"

	"jrnl/internal/guard"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// holdersOf returns, for each file that equals another or is the start of it, the
// longest such file that mayHold. Of equal files the first holds the others. Each
// is read twice at most, however many there are. A corrupt file neither holds nor is
// held, since there is no telling what it had.
func holdersOf(ctx context.Context, files []*Segment, mayHold func(*Segment) bool) (map[*Segment]*Segment, error) {
	var sound []*Segment
	lengths := map[*Segment]int64{}
	for _, s := range files {
		length, isDamaged, err := s.provenLength(ctx)
		isCorrupt := false
		if isDamaged && err == nil {
			isCorrupt, err = s.isCorrupt(ctx)
		}
		if err != nil {
			return nil, err
		}
		if !isCorrupt {
			lengths[s], sound = length, append(sound, s)
		}
	}
	cuts := slices.Compact(slices.Sorted(maps.Values(lengths)))
	longestFirst := slices.SortedStableFunc(slices.Values(sound), func(a, b *Segment) int {
		return cmp.Compare(lengths[b], lengths[a])
	})
	starts, holders := map[prefix]*Segment{}, map[*Segment]*Segment{}
	for _, s := range longestFirst {
		prefixes, err := s.prefixes(ctx, cuts[:slices.Index(cuts, lengths[s])+1])
		if err != nil {
			return nil, err
		}
		if holder := starts[prefixes[len(prefixes)-1]]; holder != nil {
			holders[s] = holder
			continue
		}
		for _, p := range prefixes {
			if starts[p] == nil && mayHold(s) {
				starts[p] = s
			}
		}
	}
	return holders, nil
}

// holds reports whether a file has all of another as its start. If that cannot be told, it has not.
func holds(ctx context.Context, s, other *Segment) bool {
	holders, _ := holdersOf(ctx, []*Segment{s, other}, func(*Segment) bool { return true })
	return holders[other] == s
}

// A prefix stands for the first bytes of some content.
type prefix struct {
	length int64
	hash   xxh3.Uint128
}

// provenLength returns how much of a file can be read, less a torn tail, and whether its compression ends that.
func (s *Segment) provenLength(ctx context.Context) (length int64, isDamaged bool, err error) {
	err = s.withFile(ctx, func(f *guard.File) error {
		var lines lineEnds
		if f.IsPlain() {
			lines.read = min(f.Size(), s.Size())
			if lines.whole, err = segment.LineStart(f, lines.read); err != nil {
				return err
			}
			_, _ = f.ReadAt(lines.last[:], max(0, lines.read-1)) // an empty file has no last byte
		} else if err := copyContent(&lines, f, -1); logentry.IsDamage(err) {
			lines.last[0], s.endsBadly, isDamaged = 0, true, true
		} else if err != nil {
			return err
		}
		s.endsBadly = s.endsBadly || lines.whole < lines.read
		if length = lines.whole; lines.last[0] == '}' { // it may be a record that lacks only its newline
			length = lines.read
		}
		return nil
	})
	return length, isDamaged, err
}

// isCorrupt reports whether a salvage passes over any of the file. It does not if the stream was merely cut short.
func (s *Segment) isCorrupt(ctx context.Context) (bool, error) {
	open := func(int) (segment.Source, error) {
		source, err := Range{Segment: s}.source(ctx)
		source.Salvage = true
		return source, err
	}
	isBad := func(b *segment.Block) bool { return b.BadFrames.Size > 0 }
	for bad, err := range segment.Scan(ctx, 1, open, segment.Options{}, func() func(*segment.Block) bool { return isBad }) {
		if bad || err != nil {
			return bad, err
		}
	}
	return false, nil
}

// lineEnds is a writer that counts lines, and keeps track of where the last ends.
type lineEnds struct {
	read, whole, count int64
	last               [1]byte
}

func (l *lineEnds) Write(p []byte) (int, error) {
	if i := bytes.LastIndexByte(p, '\n'); i >= 0 {
		l.whole, l.count = l.read+int64(i)+1, l.count+int64(bytes.Count(p, []byte("\n")))
	}
	if l.read += int64(len(p)); len(p) > 0 {
		l.last[0] = p[len(p)-1]
	}
	return len(p), nil
}

// prefixes hashes a file's content up to each of the lengths, which rise.
func (s *Segment) prefixes(ctx context.Context, lengths []int64) (prefixes []prefix, err error) {
	err = s.withFile(ctx, func(f *guard.File) error {
		content := segment.Content(f, f.Compression, 0)
		defer content.Close() //nolint:errcheck // only read
		hash, buf := xxh3.New(), make([]byte, min(256<<10, lengths[len(lengths)-1]+1))
		var read int64
		for _, length := range lengths {
			n, err := io.CopyBuffer(hash, io.LimitReader(content, length-read), buf)
			if read += n; read < length {
				if err == nil || logentry.IsDamage(err) {
					err = segment.ErrShrank
				}
				return err
			}
			prefixes = append(prefixes, prefix{length, hash.Sum128()})
		}
		return nil
	})
	return prefixes, err
}
