package journal

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"jrnl/internal/durable"
	"jrnl/internal/guard"
	"jrnl/pkg/segment"
)

// A Store holds segments: a directory, or a bucket. Names use slashes. Only an
// error that is fs.ErrNotExist means that a name is missing.
type Store interface {
	Open(ctx context.Context, name string) (segment.Blob, error)
	// Create stores all of content durably, or nothing. It never replaces.
	Create(ctx context.Context, name string, content io.Reader) error
	// Delete is durable too. What is absent is no error.
	Delete(ctx context.Context, name string) error
}

// A Dir is the Store of a local directory.
type Dir struct {
	Path string
	// Like, if set, is the file whose mode, owner and access list new files get.
	// Otherwise they are private.
	Like string
}

func (d Dir) path(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	asSpelled := filepath.Join(d.Path, filepath.FromSlash(name))
	if !strings.HasPrefix(name, "../") {
		return asSpelled
	}
	// If the directory is a link, .. is the parent of its target. Older rows mean the link's own.
	dir, err := filepath.EvalSymlinks(d.Path)
	resolved := filepath.Join(dir, filepath.FromSlash(name))
	if err != nil || resolved == asSpelled || !isStored(resolved) && isStored(asSpelled) {
		return asSpelled
	}
	return resolved
}

func isStored(plain string) bool {
	paths, _ := storedAs(plain) // reading it meets the same error
	return len(paths) > 0
}

// Open opens a file.
func (d Dir) Open(_ context.Context, name string) (segment.Blob, error) {
	f, err := guard.Open(d.path(name))
	if err != nil {
		return nil, err
	}
	return f, nil
}

// Create writes a new file.
func (d Dir) Create(ctx context.Context, name string, content io.Reader) (err error) {
	perm := durable.Private
	if d.Like != "" {
		if perm, err = durable.PermOf(d.Like); err != nil {
			return err
		}
	}
	return durable.From(ctx).Create(d.path(name), content, perm)
}

// Delete removes a file.
func (d Dir) Delete(ctx context.Context, name string) error {
	return durable.From(ctx).Remove(d.path(name))
}
