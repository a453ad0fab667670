package durable

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// A Perm is the mode, owner and access list that a new file gets.
type Perm struct {
	Mode  fs.FileMode
	owner *owner // nil for the running user
	acl   string
}

type owner struct{ uid, gid int }

// Private is for a file of the running user that nobody else may read.
var Private = Perm{Mode: 0o600}

// PermOf returns the Perm of a file.
func PermOf(path string) (Perm, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Perm{}, err
	}
	return Perm{info.Mode().Perm(), ownerOf(info), readACL(path)}, nil
}

// ErrNotOwner is in every *OwnerError.
var ErrNotOwner = errors.New("another user owns this journal")

// An OwnerError means that new files could not be given the journal's owner or group.
type OwnerError struct {
	UID, GID  int
	OnlyGroup bool
}

func (e *OwnerError) Error() string {
	if e.OnlyGroup {
		return fmt.Sprintf("new files cannot be given the journal's group, %d, which this user is not in", e.GID)
	}
	return ErrNotOwner.Error()
}

func (e *OwnerError) Unwrap() error { return ErrNotOwner }

// CheckOwner returns an *OwnerError if this process cannot give files p's owner.
func (p Perm) CheckOwner() error {
	if p.owner == nil || os.Geteuid() == 0 || os.Geteuid() == p.owner.uid {
		return nil
	}
	return &OwnerError{UID: p.owner.uid, GID: p.owner.gid}
}

// ofDirectory returns the Perm of a directory that those may enter who may read a file of p.
func (p Perm) ofDirectory() Perm {
	p.Mode |= 0o700 | p.Mode&0o044>>2
	// After its header, an access list has eight bytes for each user or group.
	const firstRights, entrySize, read, enter = 6, 8, 4, 1
	acl := []byte(p.acl)
	for i := firstRights; i < len(acl); i += entrySize {
		if acl[i]&read != 0 {
			acl[i] |= enter
		}
	}
	p.acl = string(acl)
	return p
}

// apply gives p to a file that so far only its maker may open.
func (p Perm) apply(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return err
	}
	if now := ownerOf(info); p.owner != nil && *now != *p.owner {
		err := f.Chown(p.owner.uid, p.owner.gid)
		if errors.Is(err, fs.ErrPermission) {
			return &OwnerError{p.owner.uid, p.owner.gid, now.uid == p.owner.uid}
		} else if err != nil {
			return err
		}
	}
	if err := writeACL(f, p.acl); err != nil {
		return err
	}
	isSet := p.acl == "" && info.Mode().Perm() == p.Mode
	if isSet || ownerOf(info) == nil {
		return nil
	}
	return f.Chmod(p.Mode | info.Mode()&fs.ModeSetgid)
}

// applyNew is apply for an empty file or directory that has its name already. It
// closes f, and removes it if it cannot be given p.
func (p Perm) applyNew(f *os.File) error {
	err := errors.Join(p.apply(f), f.Close())
	if err != nil {
		_ = os.Remove(f.Name())
	}
	return err
}
