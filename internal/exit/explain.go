package exit

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os/user"
	"strconv"

	"jrnl/internal/durable"
	"jrnl/internal/guard"
	"jrnl/internal/shell"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/rulefile"
	"jrnl/pkg/segment"
)

// sentinels are the errors that have one kind and, unless they bring their own, one next step.
var sentinels = []struct {
	err  error
	kind Kind
	hint string
}{
	{journal.ErrNoJournal, NoJournal, ""},
	{journal.ErrWrongPath, Usage, ""},
	{journal.ErrBadCursor, Config, ""},
	{journal.ErrIncomplete, Damage, ""},
	{journal.ErrCursorGone, Damage, ""},
	{journal.ErrUnsure, Busy, "make sure that the application is stopped, and add --assume-idle"},
	{journal.ErrWriting, Busy, "stop that process first"},
	{journal.ErrMoved, Busy, "run the command again"},
	{journal.ErrLocked, Busy, "run the command again"},
	{segment.ErrShrank, Busy, "run the command again"},
	{fs.ErrPermission, IO, "check the modes of the file and its directory, and run jrnl as the journal's owner or as root"},
	{fs.ErrExist, Exists, "jrnl never replaces a file; choose another name"},
}

// Of returns err with its kind and its next step. An error of no known type counts as one of I/O.
func Of(err error) *Error {
	if inner, ok := errors.AsType[*Error](err); ok {
		return &Error{inner.Kind, inner.Hint, err}
	}
	if finding, ok := errors.AsType[*journal.Finding](err); ok {
		return &Error{Damage, finding.Hint, err}
	}
	if _, ok := errors.AsType[*rulefile.Error](err); ok {
		return &Error{Config, "", err}
	}
	if owner, ok := errors.AsType[*durable.OwnerError](err); ok {
		return &Error{IO, whoCould(owner), err}
	}
	own, _ := errors.AsType[*journal.Error](err)
	for _, s := range sentinels {
		if errors.Is(err, s.err) {
			return &Error{s.kind, cmp.Or(cmp.Or(own, new(journal.Error)).Hint, s.hint), err}
		}
	}
	if tail, ok := errors.AsType[*guard.TailError](err); ok {
		return &Error{Damage, "jrnl repair " + shell.Path(tail.Path) + " mends it, or says what will", err}
	}
	if logentry.IsDamage(err) {
		return &Error{Damage, "", err}
	}
	return &Error{IO, "", err}
}

func whoCould(e *durable.OwnerError) string {
	owner, group := strconv.Itoa(e.UID), strconv.Itoa(e.GID)
	if u, err := user.LookupId(owner); err == nil {
		owner = u.Username
	}
	if g, err := user.LookupGroupId(group); err == nil {
		group = g.Name
	}
	if e.OnlyGroup {
		return fmt.Sprintf("run jrnl as root, or as user %s once that is in group %s", owner, group)
	}
	return fmt.Sprintf("nothing was changed; run jrnl as user %s, or as root", owner)
}
