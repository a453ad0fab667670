package relay

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// Resolve returns the one name of a file that need not exist yet, so that no link
// gives a target a second outbox.
func Resolve(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(path) != path {
		resolved, err = Resolve(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

// A fileSink is the sink for a journal file.
type fileSink struct {
	path string
	open func() (*journal.Writer, error)

	writer *journal.Writer
	shares []share
}

// A share is the part of some writes that one core encodes.
type share struct {
	batch   journal.Batch
	decoder logentry.Decoder
}

func (s *share) encode(writes []Write) error {
	s.batch.ForSink = true
	var e logentry.Entry
	for i := range writes {
		if err := s.decoder.Decode(writes[i].Body, &e); err != nil {
			return err
		}
		if err := s.batch.Add(&e); err != nil {
			return err
		}
	}
	return nil
}

func newFileSink(path string, k *keep.Keeper, mended func(keep.Step)) *fileSink {
	// A batch that is under way is finished, even if the relay is told to stop.
	open := func() (*journal.Writer, error) { return k.OpenWriter(context.Background(), path, true, mended) }
	return &fileSink{path: path, open: open, shares: make([]share, min(runtime.GOMAXPROCS(0), 8))}
}

func (f *fileSink) send(_ context.Context, writes []Write) (repeats int, err error) {
	batch, err := f.encode(writes)
	if err != nil {
		return 0, err
	}
	if f.writer == nil {
		f.writer, err = f.open()
	}
	var result journal.Result
	if err == nil {
		result, err = f.writer.Write(batch)
	}
	if errors.Is(err, journal.ErrWriting) || errors.Is(err, journal.ErrLocked) {
		return 0, &delay{Connection: Retrying, err: err}
	}
	return result.Duplicates, err
}

func (f *fileSink) encode(writes []Write) (*journal.Batch, error) {
	var encoders errgroup.Group
	for i, n := 0, len(f.shares); i < n; i++ {
		f.shares[i].batch.Reset()
		encoders.Go(func() error { return f.shares[i].encode(writes[len(writes)*i/n : len(writes)*(i+1)/n]) })
	}
	err := encoders.Wait()
	all := &f.shares[0].batch
	for i := 1; i < len(f.shares); i++ {
		all.Take(&f.shares[i].batch)
	}
	return all, err
}

func (f *fileSink) isEmpty(ctx context.Context) bool {
	v, err := journal.At(ctx, f.path, journal.Options{})
	if err != nil {
		return errors.Is(err, fs.ErrNotExist) || errors.Is(err, journal.ErrNoJournal)
	}
	return !v.HasListed() && !slices.ContainsFunc(v.Segments, func(s *journal.Segment) bool { return s.Size() > 0 })
}

func (f *fileSink) close() {
	if f.writer != nil {
		_ = f.writer.Close() // nothing waits in it
	}
}
