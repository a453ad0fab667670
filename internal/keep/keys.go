package keep

import (
	"errors"
	"io/fs"
	"os"

	"jrnl/internal/copier"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// keepKeys saves the idempotency keys of a segment that is about to lose entries, if the journal is a sink.
func (s *session) keepKeys(seg *journal.Segment, r *journal.Row) error {
	if _, err := os.Stat(s.v.StatePath(journal.KeysDir)); errors.Is(err, fs.ErrNotExist) || seg.Missing {
		return nil
	}
	if err := s.Disk.Mkdir(s.v.StatePath(draftDir), s.perm); err != nil {
		return err
	}
	draft, err := s.Disk.Draft(s.v.StatePath(draftDir, journal.KeysDir), s.perm)
	if err != nil {
		return err
	}
	defer draft.Discard()
	read := journal.ReadOptions{Options: s.Read.Options, OnDamage: journal.Deliver}
	keys := copier.Copy{Read: read, Out: draft, Compression: segment.Zstd}
	for _, err := range copier.Edit(s.ctx, &keys, seg, func() *keyKeeper { return new(keyKeeper) }) {
		if err != nil {
			return err
		}
	}
	if _, _, err := keys.Finish(); err != nil {
		return err
	}
	return draft.Replace(s.v.StatePath(journal.KeysDir, r.SHA256+".jsonl.zst"))
}

type keyKeeper struct{ line []byte }

func (k *keyKeeper) Line(b *journal.Block, out *copier.Output) error {
	out.Drop()
	if b.Line.Damage == nil && len(b.Line.IdempotencyKey) > 0 {
		k.line = append(k.line[:0], `{"actionType":"-","idempotencyKey":`...)
		k.line = append(b.Line.AppendField(k.line, logentry.IdempotencyKey), '}')
		out.Add(k.line, &b.Line.Entry)
	}
	return nil
}
