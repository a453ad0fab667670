package main

import (
	"errors"

	"jrnl/internal/config"
	"jrnl/internal/fault"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// explain gives the typed errors of pkg their kind and next step.
func explain(err error) *fault.Error {
	f := fault.Of(err)
	if _, isExplained := errors.AsType[*fault.Error](err); isExplained {
		return f
	}
	busy, isBusy := errors.AsType[*segment.BusyError](err)
	tail, isTail := errors.AsType[*segment.TailError](err)
	_, isDamage := errors.AsType[*logentry.Damage](err)
	_, isConfig := errors.AsType[*config.Error](err)
	switch {
	case isConfig:
		f.Kind = fault.Config
	case isBusy && busy.Unsure:
		f.Kind, f.Hint = fault.Busy, "make sure that the application is stopped, and add --assume-idle"
	case isBusy:
		f.Kind, f.Hint = fault.Busy, "stop that process first"
	case errors.Is(err, segment.ErrLocked), errors.Is(err, segment.ErrShrank):
		f.Kind, f.Hint = fault.Busy, "run the command again"
	case errors.Is(err, segment.ErrNotOwner):
		f.Hint = "nothing was changed; run jrnl as that user, or as root"
	case isTail:
		f.Kind, f.Hint = fault.Damage, "jrnl repair "+fault.Word(tail.Path)+" mends it, or says what will"
	case isDamage:
		f.Kind = fault.Damage
	}
	return f
}
