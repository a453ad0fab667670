package serve

import (
	"bytes"
	"io"
	"os"
	"sync"

	"golang.org/x/sync/semaphore"
)

const (
	pageSize    = 32 << 10
	maxInMemory = 8 << 20 // of one spool
)

type page = [pageSize]byte

var pages = sync.Pool{New: func() any { return new(page) }}

// A spool holds bytes that wait for a client or a journal. It keeps them in memory while
// they are few and its budget has room, and else in a temporary file. It never waits for the budget.
type spool struct {
	dir    string
	budget *semaphore.Weighted

	size    int64
	pages   []*page
	file    *os.File
	isNamed bool // the system cannot unlink an open file
}

func (s *spool) Write(p []byte) (n int, err error) {
	for s.file == nil && n < len(p) {
		used := s.size % pageSize
		if used == 0 && !s.addPage() {
			if err := s.moveToFile(); err != nil {
				return n, err
			}
			break
		}
		copied := copy(s.pages[len(s.pages)-1][used:], p[n:])
		n, s.size = n+copied, s.size+int64(copied)
	}
	if n == len(p) {
		return n, nil
	}
	written, err := s.file.Write(p[n:])
	s.size += int64(written)
	return n + written, err
}

func (s *spool) addPage() bool {
	if s.size >= maxInMemory || !s.budget.TryAcquire(pageSize) {
		return false
	}
	s.pages = append(s.pages, pages.Get().(*page))
	return true
}

// moveToFile makes a private file with no name, so that a kill leaves nothing behind.
func (s *spool) moveToFile() error {
	file, err := os.CreateTemp(s.dir, ".spool-*")
	if err != nil {
		return err
	}
	s.isNamed = os.Remove(file.Name()) != nil
	_, err = io.Copy(file, s.reader())
	s.file = file
	s.freePages()
	return err
}

// reader returns all that was written, from the start.
func (s *spool) reader() io.Reader {
	if s.file != nil {
		return io.NewSectionReader(s.file, 0, s.size)
	}
	parts := make([]io.Reader, len(s.pages))
	for i, p := range s.pages {
		parts[i] = bytes.NewReader(p[:min(pageSize, s.size-int64(i)*pageSize)])
	}
	return io.MultiReader(parts...)
}

func (s *spool) freePages() {
	for _, p := range s.pages {
		pages.Put(p)
	}
	s.budget.Release(int64(len(s.pages)) * pageSize)
	s.pages = nil
}

// reset empties the spool, and gives back its memory or its file.
func (s *spool) reset() {
	s.freePages()
	if s.file != nil {
		_ = s.file.Close() // its content is no longer needed
		if s.isNamed {
			_ = os.Remove(s.file.Name())
		}
	}
	s.file, s.size = nil, 0
}
