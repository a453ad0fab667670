package relay

import (
	"context"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"slices"

	"jrnl/internal/keyfile"
	"jrnl/internal/keyset"
	"jrnl/pkg/journal"
)

// usedKeys knows which entry was the first to carry each of the producer's own keys. A server
// that goes by the Idempotency-Key header alone would take any other for a repeat of that one.
type usedKeys struct {
	outbox *Outbox
	set    keyset.Set // of keys, and of the identities of their first entries
}

// path is beside the outbox, so as to outlast its closing.
func (u *usedKeys) path() string { return u.outbox.dir + ".used" }

// hasLostUsedKeys reports whether entries that are now pruned may have used keys of which a routed outbox knows nothing.
func (o *Outbox) hasLostUsedKeys() bool {
	m := o.journal.Manifest
	if o.Routes == nil || m == nil || m.Relayed == "" {
		return false
	}
	_, err := os.Stat((&usedKeys{outbox: o}).path())
	return err != nil && slices.ContainsFunc(m.Segments, func(r *journal.Row) bool { return r.Pruned() && r.Entries > 0 })
}

func (o *Outbox) usedKeys(ctx context.Context, read journal.ReadOptions) (*usedKeys, error) {
	u := &usedKeys{outbox: o}
	if err := keyfile.ReadFile(u.path(), &u.set); !errors.Is(err, fs.ErrNotExist) {
		return u, err
	}
	var firsts []keyset.Digest
	if o.Ordinal > 0 { // it has sent without keeping track
		newWorker, err := o.preparers()
		if err != nil {
			return nil, err
		}
		all := o.journal.Plan(journal.Query{}).With(journal.ReadOptions{Options: read.Options, OnDamage: journal.Skip})
		for p, err := range journal.Scan(ctx, all, newWorker) {
			if err != nil {
				return nil, err
			}
			firsts = append(firsts, u.mark(p.drafts)...)
		}
	}
	return u, keyfile.Extend(o.disk, o.perm, u.path(), firsts)
}

// claim notes the keys of drafts, durably. It keeps those that come second from going under them.
func (u *usedKeys) claim(drafts []draft) error {
	if u == nil {
		return nil
	}
	firsts := u.mark(drafts)
	if len(firsts) == 0 {
		return nil
	}
	return keyfile.Extend(u.outbox.disk, u.outbox.perm, u.path(), firsts)
}

var errKeyTaken = errors.New("a different entry has used its idempotency key")

func (u *usedKeys) mark(drafts []draft) (firsts []keyset.Digest) {
	for i := range drafts {
		d := &drafts[i]
		if d.Key == "" || d.err != nil {
			continue
		}
		switch key := keyset.DigestOf([]byte(d.Key)); {
		case u.set.Add(key.Hash()):
			u.set.Add(d.identity.Hash())
			firsts = append(firsts, d.identity, key)
		case u.set.Has(d.identity.Hash()): // a true repeat
		case d.Path != "":
			d.err = errKeyTaken
		default: // the line still has its own
			d.Key = hex.EncodeToString(d.identity[:])
		}
	}
	return firsts
}
