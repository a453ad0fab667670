package durable

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process held a lock for too long.
var ErrLocked = errors.New("another jrnl holds the lock")

// Lock takes the lock at path, and makes its file and directory if need be. The
// lock ends with unlock, or with the process.
func (d Disk) Lock(path string, perm Perm, wait time.Duration) (unlock func(), err error) {
	if err := perm.CheckOwner(); err != nil {
		return nil, err
	}
	perm.Mode |= 0o600 // NFS locks only what is open for writing
	if err := d.Mkdir(filepath.Dir(path), perm); err != nil {
		return nil, err
	}
	if err := d.Touch(path, perm); err != nil {
		return nil, err
	}
	lock := flock.New(path, flock.SetFlag(os.O_RDWR))
	ctx, cancel := context.WithTimeout(context.Background(), wait)
	defer cancel()
	if _, err := lock.TryLockContext(ctx, time.Millisecond); errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s: %w", path, ErrLocked)
	} else if err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil // closing the file ends the lock in any case
}
