package journal

import (
	"os"
	"time"
)

// quiet tells when listing a journal again would show nothing new.
type quiet struct {
	dir, active fileKey
	since, last time.Time
}

// observe reports whether the directory and the active file are as they were at the
// last two calls, and those lay further apart than a file's time can blur.
func (q *quiet) observe(dir string, active os.FileInfo) bool {
	info, err := os.Stat(dir)
	if err != nil {
		return false
	}
	now := quiet{dir: fileKey{info.Size(), info.ModTime().UnixNano()}, since: time.Now()}
	if active != nil {
		now.active = fileKey{active.Size(), active.ModTime().UnixNano()}
	}
	if now.dir != q.dir || now.active != q.active {
		*q = now
		return false
	}
	blur := 20 * time.Millisecond
	if info.ModTime().Nanosecond() == 0 {
		blur = 2 * time.Second
	}
	isQuiet := q.last.Sub(q.since) > blur
	q.last = time.Now()
	return isQuiet
}
