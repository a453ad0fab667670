// Package keyfile stores what a Writer must remember of entries that a prune or a
// rewrite takes away: a digest of each that has an idempotency key.
package keyfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"jrnl/internal/durable"
	"jrnl/internal/keyset"
)

// Window is how long after its sealing the keys of a segment count, except in a sink.
const Window = 24 * time.Hour

// The directories of key files. A journal is a sink if it has the first.
const (
	SinkDir   = "keys"
	RecentDir = "recent-keys"
)

const (
	header    = "jrnl keys, format 2\n"
	ext       = ".keys"
	formerExt = ".jsonl.zst" // of format 1: entries with nothing but a key
)

// A Dir is a journal's state directory.
type Dir string

func (d Dir) path(elem ...string) string { return filepath.Join(string(d), filepath.Join(elem...)) }

// MarkSink makes the journal's keys count for good.
func (d Dir) MarkSink(disk durable.Disk, perm durable.Perm) error {
	return disk.Mkdir(d.path(SinkDir), perm)
}

// IsSink reports whether they do.
func (d Dir) IsSink() bool {
	_, err := os.Stat(d.path(SinkDir))
	return !errors.Is(err, fs.ErrNotExist)
}

// Wants reports whether the keys of a segment that was sealed then still count.
func (d Dir) Wants(sealedAt time.Time) bool { return time.Since(sealedAt) < Window || d.IsSink() }

// Save stores the digests of one segment.
func (d Dir) Save(disk durable.Disk, perm durable.Perm, sealedAt time.Time, digests []keyset.Digest) error {
	if len(digests) == 0 {
		return nil
	}
	dir := d.path(RecentDir)
	if d.IsSink() {
		dir = d.path(SinkDir)
	}
	data := encode([]byte(header), digests)
	if err := disk.Mkdir(dir, perm); err != nil {
		return err
	}
	name := fmt.Sprintf("%d-%x%s", sealedAt.UnixMilli(), keyset.DigestOf(data), ext)
	return disk.Replace(filepath.Join(dir, name), data, perm)
}

func isRecent(name string) bool {
	digits, _, _ := strings.Cut(name, "-")
	ms, err := strconv.ParseInt(digits, 10, 64)
	return err == nil && time.Since(time.UnixMilli(ms)) < Window
}

// Expire deletes the files whose keys no longer count.
func (d Dir) Expire(disk durable.Disk) error {
	entries, _ := os.ReadDir(d.path(RecentDir)) // no directory, no keys
	var expired []string
	for _, entry := range entries {
		if !isRecent(entry.Name()) && !d.IsSink() {
			expired = append(expired, d.path(RecentDir, entry.Name()))
		}
	}
	return disk.Remove(expired...)
}

// Read adds the stored keys to a set: all of them, or else the recent ones. It returns
// the files of format 1, which it leaves to the caller.
func (d Dir) Read(all bool, into *keyset.Set) (former []string, _ error) {
	for _, dir := range []string{SinkDir, RecentDir} {
		entries, err := os.ReadDir(d.path(dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			switch name := entry.Name(); {
			case strings.HasPrefix(name, ".") || !all && !isRecent(name):
			case strings.HasSuffix(name, formerExt):
				former = append(former, d.path(dir, name))
			default:
				if err := ReadFile(d.path(dir, name), into); err != nil {
					return nil, err
				}
			}
		}
	}
	return former, nil
}

// ReadFile adds the digests of one file to a set. One that a crash has cut short is left out.
func ReadFile(path string, into *keyset.Set) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close() //nolint:errcheck // only read
	r := bufio.NewReaderSize(f, 64<<10)
	if first, _ := r.ReadString('\n'); first != header {
		return fmt.Errorf("%s is damaged, or from a newer jrnl", path)
	}
	var digest keyset.Digest
	for {
		if _, err := io.ReadFull(r, digest[:]); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return nil
		} else if err != nil {
			return err
		}
		into.Add(digest.Hash())
	}
}

// Extend adds digests to a file, which it makes if need be.
func Extend(disk durable.Disk, perm durable.Perm, path string, digests []keyset.Digest) error {
	const size = int64(len(keyset.Digest{}))
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return disk.Replace(path, encode([]byte(header), digests), perm)
	} else if err != nil {
		return err
	}
	padding := make([]byte, (size-(info.Size()-int64(len(header)))%size)%size) // after a crash
	return disk.Append(path, encode(padding, digests))
}

func encode(data []byte, digests []keyset.Digest) []byte {
	for _, digest := range digests {
		data = append(data, digest[:]...)
	}
	return data
}
