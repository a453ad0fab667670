package journal

import (
	"os"
	"time"

	"jrnl/internal/guard"
	"jrnl/internal/keyfile"
	"jrnl/internal/keyset"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// KeyWindow is how long after its sealing the idempotency keys of a segment count, except in a sink.
const KeyWindow = keyfile.Window

// keys are what a Writer knows repeats by.
type keys struct {
	identities keyset.Set
	bare       keyset.Set // from format 1, which stored nothing else of an entry
	manifest   string     // the path of the journal's
	seen       fileKey    // that file, when they were read
}

// isStale reports whether the manifest has changed, as it does when a rewrite renames entries.
func (k *keys) isStale() bool {
	var now fileKey
	if info, err := os.Stat(k.manifest); err == nil {
		now = fileKey{info.Size(), info.ModTime().UnixNano()}
	}
	return now != k.seen
}

type opener = func() (segment.Source, error)

// readKeys catches up with the idempotency keys that are on disk. It passes over damage:
// at worst an entry is stored twice, which can be put right.
func (w *Writer) readKeys() (err error) {
	var sources []opener
	if w.keys == nil || w.keysEnd > w.file.Size() || w.keys.isStale() {
		if sources, err = w.readOlderKeys(); err != nil {
			return err
		}
		w.keysEnd = 0
	}
	if from := w.keysEnd; from < w.file.Size() {
		sources = append(sources, func() (segment.Source, error) {
			return segment.Source{Blob: borrowed{w.file}, From: from}, nil
		})
	}
	w.keysEnd = w.file.Size()
	return w.scanKeys(sources, &w.keys.identities, keyset.OfEntry)
}

// readOlderKeys starts anew with the keys that have outlived their entries, and returns
// the sealed segments whose keys count.
func (w *Writer) readOlderKeys() (sources []opener, _ error) {
	v, err := w.view()
	if err != nil {
		return nil, err
	}
	w.keys = &keys{manifest: v.ManifestPath()}
	if v.manifestInfo != nil {
		w.keys.seen = fileKey{v.manifestInfo.Size(), v.manifestInfo.ModTime().UnixNano()}
	}
	for _, s := range v.Sealed() {
		if !s.Missing && !s.Doubted && (w.IsSink || time.Since(s.SealedAt()) < KeyWindow) {
			sources = append(sources, func() (segment.Source, error) { return Range{Segment: s}.source(w.ctx) })
		}
	}
	files := keyfile.Dir(v.StatePath())
	if w.IsSink {
		perm, err := w.perm()
		if err == nil {
			err = files.MarkSink(w.guard.Disk, perm)
		}
		if err != nil {
			return nil, err
		}
	}
	former, err := files.Read(w.IsSink, &w.keys.identities)
	if err != nil {
		return nil, err
	}
	return sources, w.readBareKeys(former)
}

func (w *Writer) readBareKeys(paths []string) error {
	var sources []opener
	for _, path := range paths {
		sources = append(sources, func() (segment.Source, error) {
			f, err := guard.Open(path)
			if err != nil {
				return segment.Source{}, err
			}
			return segment.Source{Blob: f, Compression: f.Compression}, nil
		})
	}
	return w.scanKeys(sources, &w.keys.bare, func(e *logentry.Entry) keyset.Hash { return keyset.Of(e.IdempotencyKey.Value()) })
}

func (w *Writer) scanKeys(sources []opener, into *keyset.Set, hash func(*logentry.Entry) keyset.Hash) error {
	if len(sources) == 0 {
		return nil
	}
	newWorker := func() func(*segment.Block) []keyset.Hash {
		var found []keyset.Hash
		return func(b *segment.Block) []keyset.Hash {
			for found = found[:0]; b.Next(); {
				if l := &b.Line; l.Damage == nil && len(l.IdempotencyKey) > 0 {
					found = append(found, hash(&l.Entry))
				}
			}
			return found
		}
	}
	open := func(i int) (segment.Source, error) { return sources[i]() }
	for found, err := range segment.Scan(w.ctx, len(sources), open, segment.Options{MaxLine: w.MaxLine}, newWorker) {
		if err != nil {
			return err
		}
		for _, key := range found {
			into.Warm(key)
		}
		for _, key := range found {
			into.Add(key)
		}
	}
	return nil
}

// SealedAt returns when a segment was listed or, if it is not, last written.
func (s *Segment) SealedAt() time.Time {
	switch {
	case s.Row != nil:
		return s.Row.SealedAt
	case s.info != nil && s.Sealed:
		return s.info.ModTime()
	}
	return time.Now()
}
