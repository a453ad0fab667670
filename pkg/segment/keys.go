package segment

import "jrnl/internal/keyset"

// readKeys catches up with the idempotency keys that are on disk.
func (w *Writer) readKeys() error {
	var parts []func() (Part, error)
	if w.keys == nil || w.keysEnd > w.file.Size() {
		sealed, err := w.sealed()
		if err != nil {
			return err
		}
		parts, w.keys, w.keysEnd = sealed.Keyed, new(keyset.Set), 0
	}
	if from := w.keysEnd; from < w.file.Size() {
		parts = append(parts, func() (Part, error) { return Part{File: w.file, From: from}, nil })
	}
	if w.keysEnd = w.file.Size(); len(parts) == 0 {
		return nil
	}
	open := func(i int) (Part, error) { return parts[i]() }
	return Scan(len(parts), open, Options{MaxLine: w.opts.MaxLine}, func() Worker { return &keyReader{keys: w.keys} })
}

// A keyReader passes over damage: at worst an entry is stored twice, which can be put right.
type keyReader struct {
	keys  *keyset.Set
	found []keyset.Hash
}

func (r *keyReader) Process(b *Block) {
	for r.found = r.found[:0]; b.Next(); {
		if l := &b.Line; l.Damage == nil && len(l.IdempotencyKey) > 0 {
			r.found = append(r.found, keyset.Of(l.IdempotencyKey.Value()))
		}
	}
}

func (r *keyReader) Commit(*Block) error {
	for _, h := range r.found {
		r.keys.Warm(h)
	}
	for _, h := range r.found {
		r.keys.Add(h)
	}
	return nil
}
