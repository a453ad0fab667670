package relay

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"jrnl/internal/exit"
	"jrnl/internal/keep"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
)

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// outboxFor returns where the outbox for the relay's target is, or would be.
func (r *relay) outboxFor(j *journal.View) (o *Outbox, err error) {
	o = &Outbox{journal: j, disk: r.Keeper.Disk}
	if o.dir, err = Resolve(j.StatePath(outboxPrefix + journal.Sum([]byte(r.Target))[:16])); err != nil {
		return nil, err
	}
	o.perm, err = keep.PermOf(j)
	o.perm.Mode |= 0o600
	return o, err
}

// read loads an outbox, or else works out a new one. Terms that are left out are the ones that it remembers.
func (r *relay) read(ctx context.Context, o *Outbox) (isNew bool, err error) {
	if err = o.load(); errors.Is(err, fs.ErrNotExist) {
		isNew, err = true, r.begin(ctx, o)
	} else if err == nil {
		err = o.agree(r.Terms)
	}
	if err == nil {
		err = o.settleIn(r.Resend)
	}
	if err == nil && r.server != nil {
		r.server.User, r.server.routes = o.User, o.Routes
		err = o.admit(r.User, r.server.Token)
	}
	if err == nil && o.Routes != nil && r.Batch > 0 {
		err = exit.Usage.New("routes make one request of each entry, so they need a URL, and no --batch")
	}
	return isNew, err
}

// open stores the outbox, which is made if need be. Its caller holds the lock.
func (r *relay) open(ctx context.Context, o *Outbox) error {
	isNew, err := r.read(ctx, o)
	if err != nil {
		return err
	}
	// The manifest says how keys were made, since it is still there when .jrnl is not.
	how, m := journal.UnderOwnKeys, o.journal.Manifest
	isOtherSeed := m != nil && m.Relayed != "" && o.Seed != m.ID
	if !o.takesJournalID && (o.Seed == "" || isOtherSeed || isNew && r.Resend) {
		how = journal.UnderOtherKeys
	}
	id, err := r.Keeper.MarkRelayed(ctx, o.journal, how, o.Seed)
	if o.takesJournalID {
		o.Seed = id
	}
	if err == nil && isNew {
		if err = o.disk.Remove(o.dir); err == nil {
			err = o.disk.Mkdir(o.dir, o.perm)
		}
	}
	if err != nil {
		return err
	}
	o.Format = Format
	return o.save()
}

// begin works out a new outbox. It takes up where a closed one for the target ended. With
// other filters or routes it starts over, but under the same keys, so that the target drops repeats.
func (r *relay) begin(ctx context.Context, o *Outbox) error {
	o.ID, o.Created, o.Terms, o.Connection, o.Since = newID(), r.Now(), r.Terms, Idle, r.Now()
	o.ListsAllSkips = true
	var closed Outbox
	isCut := false
	if readJSON(o.dir+closedExt, &closed) == nil {
		closed.goBack(o.journal)
		at, err := o.journal.Locate(ctx, closed.Cursor)
		if isCut = err != nil; !isCut && sameFilters(o.Terms, closed.Terms) && sameRoutes(o.Terms, closed.Terms) {
			why := closed.outOfReach(o.journal, at)
			if why == "" {
				o.ID, o.Seed, o.place = closed.ID, closed.Seed, closed.place
				o.Home = closed.Home
				o.Seen, o.WaysBack, o.skips = closed.Seen, closed.WaysBack, closed.skips
				return nil
			}
			if !r.Resend {
				const hint = "if a rewrite followed, take it back with jrnl install --undo %s, and relay; " +
					"--resend sends all that is there under new keys"
				return exit.Refused.New("%s may lack entries: %s", o.Target, why).WithHint(hint, o.journal.Word())
			}
		}
		hasSameOrdinals := !isCut && firstPosition(o.journal) == position{} && len(o.journal.Rewrites()) == 0
		if closed.Seed == "" && hasSameOrdinals {
			o.ID = closed.ID
			return nil
		}
	}
	if o.hasLostUsedKeys() && !r.Resend {
		return exit.Refused.New("entries that are now pruned may have used keys at %s, and nothing says which", o.Target).
			WithHint("restore .jrnl; --resend goes on, and the server then drops any entry that has one of those keys")
	}
	o.position = firstPosition(o.journal)
	o.see(o.journal)
	why, err := whyOtherKeys(ctx, o.journal, isCut)
	switch {
	case err != nil:
		return err
	case why == "" || o.Routes == nil && r.sink.isEmpty(ctx):
		o.takesJournalID = true
	case r.Resend:
		o.Seed = newID()
	default:
		return exit.Refused.New("%s may already have entries under keys that a new outbox cannot make again: %s", o.Target, why).
			WithHint("use the earlier spelling of the target, or restore .jrnl, or relay to an empty target; " +
				"--resend sends all under new keys")
	}
	return nil
}

// settleIn refuses an outbox that was copied while its original is still there. The two would give the
// same positions to different entries. With newKeys it goes on from its place under another seed.
func (o *Outbox) settleIn(newKeys bool) error {
	if o.isCopy() {
		if !newKeys {
			return exit.Refused.New("the outbox for %s is a copy of %s, and both would make the same keys", o.Target, o.Home).
				WithHint("if this journal replaces that one, remove that one; otherwise --resend gives this one keys of its own")
		}
		o.Seed = newID()
	}
	o.Home = o.dir
	return nil
}

func (o *Outbox) isCopy() bool {
	if o.Home == "" || o.Home == o.dir {
		return false
	}
	here, _ := os.Stat(filepath.Dir(o.dir)) // nil is no match
	there, err := os.Stat(filepath.Dir(o.Home))
	if err != nil || os.SameFile(here, there) {
		return false
	}
	var other Outbox
	isThere := readJSON(filepath.Join(o.Home, stateFile), &other) == nil || readJSON(o.Home+closedExt, &other) == nil
	return isThere && other.ID == o.ID && other.Seed == o.Seed
}

// whyOtherKeys says why a new outbox could give an entry another key than it has had, or "".
func whyOtherKeys(ctx context.Context, j *journal.View, isCut bool) (string, error) {
	others, err := stored(j)
	hasNoSeed := func(o *Outbox) bool { return o.Seed == "" }
	m := cmp.Or(j.Manifest, &journal.Manifest{})
	switch i := slices.IndexFunc(j.Rewrites(), shiftsKeys); {
	case err != nil:
		return "", err
	case i >= 0:
		return "the journal was relayed, and then changed by " + j.Rewrites()[i].Operation, nil
	case m.Relayed == journal.UnderOtherKeys || slices.ContainsFunc(others, hasNoSeed):
		return "an earlier outbox made keys of its own, or an install that changed keys was undone", nil
	case m.RelayedFrom != "" && !j.StartsFrom(m.RelayedFrom):
		return "the journal no longer starts where it did when it was first relayed", nil
	case m.Relayed == "" || j.HasListed() && !isCut:
		return "", nil
	}
	// A first line without a time may well be that of another file too.
	for line, err := range j.Entries(ctx, journal.Query{}) {
		if err == nil && line.TimestampMs == 0 {
			return "entries have no time, and nothing shows that the journal still starts where it did", nil
		}
		break // the relay reports any damage
	}
	return "", nil
}

func sameFilters(a, b Terms) bool { return maps.EqualFunc(a.Filters, b.Filters, slices.Equal) }

// sameRoutes leaves sentOn aside, which changes no request.
func sameRoutes(a, b Terms) bool {
	return slices.EqualFunc(a.Routes, b.Routes, func(a, b *Route) bool {
		spec := a.Spec
		spec.SentOn = b.SentOn
		return spec == b.Spec
	})
}

func (o *Outbox) agree(terms Terms) error {
	differs := ""
	switch {
	case terms.User != "" && o.User != "" && terms.User != o.User:
		differs = "another user, " + o.User
	case len(terms.Filters) > 0 && !sameFilters(terms, o.Terms):
		differs = fmt.Sprintf("other filters, %v", o.Filters)
	case terms.Routes != nil && !sameRoutes(terms, o.Terms):
		differs = "other routes"
	}
	if differs != "" {
		const hint = "leave the flags out to go on as before, or end it with jrnl outbox close %s --to %s"
		return exit.Usage.New("the outbox for %s was made with %s", o.Target, differs).
			WithHint(hint, o.journal.Word(), shell.Quote(o.Target))
	}
	if o.User = cmp.Or(o.User, terms.User); terms.Routes != nil {
		o.Routes = terms.Routes
	}
	return nil
}

// admit refuses a token that may be another user's. One that comes with the user's name is taken on trust.
func (o *Outbox) admit(user, token string) error {
	sum := journal.Sum([]byte(o.ID + token))[:16]
	// With routes, no collector has told the user's name, and none checks it.
	isUnbound := o.TokenSum == "" && o.User != "" && o.Routes != nil
	switch {
	case token == "":
	case user != "" && user != o.User && o.User != "":
		return o.agree(Terms{User: user})
	case user != "" || isUnbound:
		o.TokenSum = sum
	case o.TokenSum != "" && o.TokenSum != sum:
		return exit.Usage.New("the outbox for %s was made for %s, and this is another token", o.Target, o.User).
			WithHint("if it is theirs, add --user %s", shell.Quote(o.User))
	}
	return nil
}
