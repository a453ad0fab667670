package keep

import (
	"errors"
	"io/fs"
	"os"

	"jrnl/internal/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// keysDir is there if a journal is a sink. It holds the idempotency keys of the
// segments that were pruned or lost entries to a rewrite, as segments whose entries have nothing else.
const keysDir = "keys"

// addPrunedKeys marks j as a sink, and adds the keys that have outlived their segments.
func (k *Keeper) addPrunedKeys(j *journal.Journal, sealed *segment.Sealed) error {
	entries, err := os.ReadDir(j.StatePath(keysDir))
	if errors.Is(err, fs.ErrNotExist) && j.ActiveSegment() != nil {
		perm, err := PermOf(j)
		if err != nil {
			return err
		}
		return k.Disk.Mkdir(j.StatePath(keysDir), perm)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range entries {
		sealed.Keyed = append(sealed.Keyed, func() (segment.Part, error) {
			f, err := segment.Open(j.StatePath(keysDir, entry.Name()))
			return segment.Part{File: f, Close: true}, err
		})
	}
	return err
}

func (s *session) keepKeys(seg *journal.Segment, r *journal.Record) error {
	if _, err := os.Stat(s.j.StatePath(keysDir)); errors.Is(err, fs.ErrNotExist) || seg.Missing {
		return nil
	}
	draft, err := s.draft(draftDir, keysDir)
	if err != nil {
		return err
	}
	defer draft.Discard()
	p := pass{newEditor: func() Editor { return new(keyKeeper) }, out: draft, compression: segment.Zstd, tolerates: anyDamage}
	if _, _, err := p.run(seg, s.Read); err != nil {
		return err
	}
	return draft.Replace(s.j.StatePath(keysDir, r.SHA256+".jsonl.zst"))
}

type keyKeeper struct{ line []byte }

func (k *keyKeeper) Line(b *segment.Block, out *Output) error {
	if out.Drop(); b.Line.Damage == nil && len(b.Line.IdempotencyKey) > 0 {
		k.line = append(k.line[:0], `{"actionType":"-","idempotencyKey":`...)
		k.line = append(b.Line.AppendField(k.line, logentry.IdempotencyKey), '}')
		out.Add(k.line, &b.Line.Entry)
	}
	return nil
}

func (*keyKeeper) Commit(journal.Place) error { return nil }
