package relay

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/durable"
	"jrnl/pkg/journal"
)

const (
	maxCopy   = 2 << 20
	maxCopies = 100 << 20
)

// copies are one user's last answers from one server. All names are hashes.
type copies struct {
	root, server, dir string
	err               error // if there is no place for them
}

func copiesOf(u *url.URL, user string) *copies {
	cache, err := os.UserCacheDir()
	c := &copies{root: filepath.Join(cache, "jrnl"), err: err}
	c.server = filepath.Join(c.root, journal.Sum([]byte(u.Scheme + "://" + u.Host))[:32])
	c.dir = filepath.Join(c.server, journal.Sum([]byte(c.server + user))[:32])
	return c
}

// ClearCopies removes the offline copies of all answers from a target's server.
func ClearCopies(target string) error {
	if u, err := parseURL(target); err == nil {
		if c := copiesOf(u, ""); c.err == nil {
			return os.RemoveAll(c.server)
		}
	}
	return nil
}

func (c *copies) clearOthers() (err error) {
	if c.err != nil {
		return nil //nolint:nilerr // then there are none
	}
	users, _ := os.ReadDir(c.server) // no directory, no copies
	for _, user := range users {
		if dir := filepath.Join(c.server, user.Name()); dir != c.dir {
			err = cmp.Or(err, os.RemoveAll(dir))
		}
	}
	return err
}

func (c *copies) path(url string) string { return filepath.Join(c.dir, journal.Sum([]byte(url))) }

func copyHeader() []byte { return []byte("jrnl offline copy, format 1\n") }

func (c *copies) find(url string) (answer []byte, at time.Time, found bool) {
	info, err1 := os.Stat(c.path(url))
	data, err2 := os.ReadFile(c.path(url))
	if cmp.Or(c.err, err1, err2) != nil {
		return nil, at, false
	}
	answer, found = bytes.CutPrefix(data, copyHeader())
	return answer, info.ModTime(), found
}

func (c *copies) keep(url string, answer []byte) error {
	var disk durable.Disk
	if c.err != nil {
		return c.err
	}
	if len(answer) > maxCopy {
		return disk.Remove(c.path(url)) // the older answer is no longer the last
	}
	if err := disk.Mkdir(c.dir, durable.Private); err != nil {
		return err
	}
	draft, err := disk.Draft(c.path(url)+"."+rand.Text(), durable.Private)
	if err != nil {
		return err
	}
	defer draft.Discard()
	if _, err := draft.Write(append(copyHeader(), answer...)); err != nil {
		return err
	}
	return cmp.Or(draft.Replace(c.path(url)), c.evict())
}

// evict removes the oldest copies, of any server, until the rest fit.
func (c *copies) evict() error {
	type file struct {
		path string
		fs.FileInfo
	}
	var files []file
	var total int64
	err := filepath.Walk(c.root, func(path string, info fs.FileInfo, _ error) error {
		if info != nil && !info.IsDir() { // else another jrnl has just removed it
			files, total = append(files, file{path, info}), total+info.Size()
		}
		return nil
	})
	slices.SortFunc(files, func(a, b file) int { return a.ModTime().Compare(b.ModTime()) })
	for i := 0; total > maxCopies && err == nil; i++ {
		total, err = total-files[i].Size(), os.RemoveAll(files[i].path)
	}
	return err
}
