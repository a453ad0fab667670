package durable

import (
	"errors"
	"io"
	"os"
)

// An Appender adds to the end of a file.
type Appender struct {
	disk    Disk
	file    *os.File
	written int64
}

// OpenAppender opens a file that exists. The caller closes it.
func (d Disk) OpenAppender(path string) (*Appender, error) {
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return nil, err
	}
	return &Appender{disk: d, file: f}, nil
}

// Write may add only some of data if it fails.
func (a *Appender) Write(data []byte) error {
	n, err := a.disk.write(a.file, data)
	a.written += int64(n)
	return err
}

// Size returns how many bytes were added.
func (a *Appender) Size() int64 { return a.written }

// Sync makes them durable.
func (a *Appender) Sync() error { return a.disk.do(OpSync, a.file.Name(), a.file.Sync) }

// Close closes the file.
func (a *Appender) Close() error { return a.file.Close() }

// Append adds data to a file. If it fails, it cuts off again what it wrote.
func (d Disk) Append(path string, data []byte) error {
	a, err := d.OpenAppender(path)
	if err != nil {
		return err
	}
	size, err := a.file.Seek(0, io.SeekEnd)
	if err != nil {
		return errors.Join(err, a.Close())
	}
	if err = a.Write(data); err == nil {
		err = a.Sync()
	}
	if err != nil {
		err = errors.Join(err, d.truncate(a.file, size))
	}
	return errors.Join(err, a.Close())
}

// Overwrite puts a few bytes in place of a file's first ones. Without sync, they
// outlast the process but not a power cut.
func (d Disk) Overwrite(path string, data []byte, sync bool) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	err = d.do(OpWrite, path, func() error {
		_, err := f.Write(data)
		return err
	})
	if err == nil && sync {
		err = d.do(OpSync, path, f.Sync)
	}
	return errors.Join(err, f.Close())
}
