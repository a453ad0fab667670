// Package relay delivers a journal to a file or a server, in order and once, and
// reads journals from a collector. With package serve, it is all of jrnl that
// uses the network.
package relay

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/exit"
	"jrnl/internal/filter"
	"jrnl/internal/keep"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
)

// Format is the format number of the outboxes that this build writes.
const Format = 2

const (
	outboxPrefix = "outbox-"
	stateFile    = "state.json"
	progressFile = "progress"
	retryFile    = "retry" // tells a running relay that an item waits
	closedExt    = ".closed"
)

// Terms say what an outbox delivers. They cannot change, since its cursor has
// passed all that they left out.
type Terms struct {
	Target  string      `json:"target"`
	User    string      `json:"user,omitempty"`
	Filters filter.Spec `json:"filters,omitempty"`
	Routes  []*Route    `json:"routes,omitempty"`
}

// A Connection is the state that the target was last found in.
type Connection string

// The connection states.
const (
	Idle         Connection = "idle" // nothing has been sent yet
	Online       Connection = "online"
	Offline      Connection = "offline"
	Retrying     Connection = "retrying" // the server answers, but asks for patience
	Unauthorized Connection = "unauthorized"
)

// A place is how far a journal has been delivered.
type place struct {
	Cursor journal.Cursor `json:"cursor"`
	position
}

// An Outbox is a journal's deliveries to one target.
type Outbox struct {
	Format  int       `json:"format"`
	ID      string    `json:"id"`
	Created time.Time `json:"created"` // from which a filter such as --since 3h counts
	Terms
	place
	// Seed sets its keys apart from other journals'. An outbox that began in format 1 has none.
	Seed string `json:"seed,omitempty"`
	// Seen has the ids of the rewrites that it has caught up with.
	Seen     []string  `json:"seen,omitempty"`
	WaysBack []wayBack `json:"waysBack,omitempty"` // from each of those
	skips
	// Home is where it was last opened, by which a copy of it can find the original.
	Home string `json:"home,omitempty"`
	// TokenSum tells the token that last came with the user's name from any other.
	TokenSum   string     `json:"tokenSum,omitempty"`
	Connection Connection `json:"state"`
	Since      time.Time  `json:"since"`

	unanswered     unanswered
	takesJournalID bool // as its seed, once it is stored
	isClosed       bool
	skipsDamage    bool // in this run

	journal *journal.View
	dir     string
	disk    durable.Disk
	perm    durable.Perm
	delayed error // a retry has had to wait, so later ones must not overtake it
}

// Outboxes returns the outboxes of a journal.
func Outboxes(j *journal.View, disk durable.Disk) (all []*Outbox, err error) {
	entries, err := os.ReadDir(j.StatePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		if entry.IsDir() && strings.HasPrefix(entry.Name(), outboxPrefix) {
			o := &Outbox{journal: j, dir: j.StatePath(entry.Name()), disk: disk}
			if err := o.load(); err == nil {
				all = append(all, o)
			} else if !errors.Is(err, fs.ErrNotExist) { // else it is being made or closed
				return nil, err
			}
		}
	}
	return all, err
}

// stored returns what a journal's outboxes, the closed ones too, have durably stored.
func stored(j *journal.View) (all []*Outbox, err error) {
	entries, err := os.ReadDir(j.StatePath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, entry := range entries {
		o, path := &Outbox{isClosed: strings.HasSuffix(entry.Name(), closedExt)}, j.StatePath(entry.Name())
		if !strings.HasPrefix(entry.Name(), outboxPrefix) || !entry.IsDir() && !o.isClosed {
			continue
		}
		if !o.isClosed {
			path = filepath.Join(path, stateFile)
		}
		if err := readJSON(path, o); err == nil {
			o.goBack(j)
			all = append(all, o)
		} else if !errors.Is(err, fs.ErrNotExist) && !o.isClosed {
			return nil, err
		}
	}
	return all, err
}

// Progress returns how far each outbox has come. What a power cut could take back does not count.
func Progress(j *journal.View) (progress []keep.Outbox, err error) {
	all, err := stored(j)
	for _, o := range all {
		progress = append(progress, keep.Outbox{
			ID: o.ID, Target: o.Target, Cursor: o.Cursor, Ordinal: o.Ordinal, Seen: o.Seen, IsClosed: o.isClosed,
			HasNoSeed: o.Seed == "",
		})
	}
	return progress, err
}

// readJSON reads one of an outbox's files.
func readJSON(path string, v any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var head struct{ Format int }
	if err = json.Unmarshal(data, &head); head.Format > Format {
		return exit.IO.New("%s has format %d, and this jrnl reads up to %d", path, head.Format, Format).WithHint("upgrade jrnl")
	}
	if err = cmp.Or(err, json.Unmarshal(data, v)); err != nil || head.Format < 1 {
		return exit.Damage.New("%s is damaged", path).WithHint("restore it from a backup, or delete the outbox and relay again")
	}
	return nil
}

func (o *Outbox) writeJSON(name string, v any) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return o.disk.Replace(filepath.Join(o.dir, name), append(data, '\n'), o.perm)
}

func (o *Outbox) load() error {
	path := filepath.Join(o.dir, stateFile)
	perm, err := durable.PermOf(path)
	if err = cmp.Or(err, readJSON(path, o)); err != nil {
		return err
	}
	o.perm = perm
	for _, r := range o.Routes {
		if err := r.compile(); err != nil {
			return exit.Damage.New("%s: %w", path, err)
		}
	}
	o.loadProgress()
	o.goBack(o.journal)
	return nil
}

func (o *Outbox) loadProgress() {
	noted, _ := os.ReadFile(filepath.Join(o.dir, progressFile)) // without it, some entries are sent again
	var later progress
	sum, text, _ := bytes.Cut(bytes.TrimSpace(noted), []byte(" "))
	if string(sum) != journal.Sum(append(slices.Clip(text), o.ID...)) || json.Unmarshal(text, &later) != nil {
		return // a power cut may leave anything there
	}
	if o.unanswered = later.Unanswered; later.Ordinal > o.Ordinal {
		o.place = later.place
	}
}

type progress struct {
	place
	Unanswered unanswered `json:"unanswered,omitzero"`
}

// note records the place without syncing it. That is cheap enough to do after each
// delivery, so that a relay that is killed repeats at most one.
func (o *Outbox) note(file *os.File) error {
	text, err := json.Marshal(progress{o.place, o.unanswered})
	if err == nil {
		_, err = file.WriteAt(fmt.Appendf(nil, "%-1023s\n", journal.Sum(append(text, o.ID...))+" "+string(text)), 0)
	}
	return err
}

func (o *Outbox) save() error { return o.writeJSON(stateFile, o) }

// lock takes one of the outbox's locks. They stand beside it, so as to outlast its closing.
func (o *Outbox) lock(name string, wait time.Duration) (func(), error) {
	return o.disk.Lock(o.dir+"."+name, o.perm, wait)
}

// explain gives a place that is gone the way out that an outbox has.
func (o *Outbox) explain(err error) error {
	if !errors.Is(err, journal.ErrCursorGone) {
		return err
	}
	const hint = "restore the segment; or run jrnl outbox close %s --to %s --discard, and relay again from the start"
	return exit.Damage.New("%v", err).WithHint(hint, o.journal.Word(), shell.Quote(o.Target))
}
