package keep

import (
	"jrnl/internal/keyfile"
	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
)

func (s *session) keyFiles() keyfile.Dir { return keyfile.Dir(s.v.StatePath()) }

// keysOf reads what a Writer must remember of a segment that is about to lose or rename
// entries. It returns the function that saves that.
func (s *session) keysOf(seg *journal.Segment) (save func() error, _ error) {
	var all []keyset.Digest
	sealedAt := seg.SealedAt()
	save = func() error { return s.keyFiles().Save(s.Disk, s.perm, sealedAt, all) }
	if seg.Missing || !s.keyFiles().Wants(sealedAt) {
		return save, nil
	}
	identities := func(b *journal.Block) (found []keyset.Digest) {
		for l := &b.Line; b.Next(); {
			if l.Damage == nil && len(l.IdempotencyKey) > 0 {
				found = append(found, keyset.Identity(&l.Entry))
			}
		}
		return found
	}
	read := journal.ReadOptions{Options: s.Read.Options, OnDamage: journal.Deliver}
	for found, err := range journal.Scan(s.ctx, seg.Plan(read), func() func(*journal.Block) []keyset.Digest { return identities }) {
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return save, nil
}

func (s *session) keepKeys(seg *journal.Segment) error {
	save, err := s.keysOf(seg)
	if err != nil {
		return err
	}
	return save()
}
