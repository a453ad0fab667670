package relay

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"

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
	open func() (*journal.Writer, error)

	writer  *journal.Writer
	batch   journal.Batch
	decoder logentry.Decoder
}

func newFileSink(path string, k *keep.Keeper, mended func(keep.Step)) *fileSink {
	// A batch that is under way is finished, even if the relay is told to stop.
	open := func() (*journal.Writer, error) { return k.OpenWriter(context.Background(), path, true, mended) }
	return &fileSink{open: open, batch: journal.Batch{ForSink: true}}
}

func (f *fileSink) send(_ context.Context, writes []Write) (err error) {
	f.batch.Reset()
	var e logentry.Entry
	for i := range writes {
		if err := f.decoder.Decode(writes[i].Body, &e); err != nil {
			return err
		}
		if err := f.batch.Add(&e); err != nil {
			return err
		}
	}
	if f.writer == nil {
		f.writer, err = f.open()
	}
	if err == nil {
		_, err = f.writer.Write(&f.batch)
	}
	if errors.Is(err, journal.ErrWriting) || errors.Is(err, journal.ErrLocked) {
		return &delay{Connection: Retrying, err: err}
	}
	return err
}

func (f *fileSink) close() {
	if f.writer != nil {
		_ = f.writer.Close() // nothing waits in it
	}
}
