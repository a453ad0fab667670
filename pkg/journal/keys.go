package journal

import (
	"os"
	"time"

	"jrnl/internal/guard"
	"jrnl/internal/keyset"
	"jrnl/pkg/segment"
)

// KeyWindow is how long after its sealing the idempotency keys of a segment count, except in a sink.
const KeyWindow = 24 * time.Hour

// KeysDir is the state directory that makes a journal a sink. It holds the idempotency
// keys of the segments that were pruned or lost entries to a rewrite, as segments whose
// entries have nothing else.
const KeysDir = "keys"

type opener = func() (segment.Source, error)

// readKeys catches up with the idempotency keys that are on disk. It passes over damage:
// at worst an entry is stored twice, which can be put right.
func (w *Writer) readKeys() (err error) {
	var sources []opener
	if w.keys == nil || w.keysEnd > w.file.Size() {
		if sources, err = w.sealedKeys(); err != nil {
			return err
		}
		w.keys, w.keysEnd = new(keyset.Set), 0
	}
	if from := w.keysEnd; from < w.file.Size() {
		sources = append(sources, func() (segment.Source, error) {
			return segment.Source{Blob: borrowed{w.file}, From: from}, nil
		})
	}
	if w.keysEnd = w.file.Size(); len(sources) == 0 {
		return nil
	}
	open := func(i int) (segment.Source, error) { return sources[i]() }
	for keys, err := range segment.Scan(w.ctx, len(sources), open, segment.Options{MaxLine: w.MaxLine}, newKeyReader) {
		if err != nil {
			return err
		}
		for _, key := range keys {
			w.keys.Warm(key)
		}
		for _, key := range keys {
			w.keys.Add(key)
		}
	}
	return nil
}

func newKeyReader() func(*segment.Block) []keyset.Hash {
	var keys []keyset.Hash
	return func(b *segment.Block) []keyset.Hash {
		for keys = keys[:0]; b.Next(); {
			if l := &b.Line; l.Damage == nil && len(l.IdempotencyKey) > 0 {
				keys = append(keys, keyset.Of(l.IdempotencyKey.Value()))
			}
		}
		return keys
	}
}

// sealedKeys returns the files, other than the active one, whose keys count.
func (w *Writer) sealedKeys() (sources []opener, _ error) {
	v, err := w.view()
	if err != nil {
		return nil, err
	}
	for _, s := range v.Sealed() {
		if !s.Missing && !s.Doubted && (w.IsSink || time.Since(s.sealedAt()) < KeyWindow) {
			sources = append(sources, func() (segment.Source, error) { return Range{Segment: s}.source(w.ctx) })
		}
	}
	if !w.IsSink {
		return sources, nil
	}
	entries, err := os.ReadDir(v.StatePath(KeysDir))
	if isAbsent(err) {
		perm, err := w.perm()
		if err == nil {
			err = w.guard.Disk.Mkdir(v.StatePath(KeysDir), perm)
		}
		return sources, err
	}
	for _, entry := range entries {
		sources = append(sources, func() (segment.Source, error) {
			f, err := guard.Open(v.StatePath(KeysDir, entry.Name()))
			if err != nil {
				return segment.Source{}, err
			}
			return segment.Source{Blob: f, Compression: f.Compression}, nil
		})
	}
	return sources, err
}

func (s *Segment) sealedAt() time.Time {
	switch {
	case s.Row != nil:
		return s.Row.SealedAt
	case s.info != nil:
		return s.info.ModTime()
	}
	return time.Now() // it cannot be read, which the scan reports
}
