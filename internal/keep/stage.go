package keep

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"jrnl/internal/fault"
	"jrnl/internal/journal"
	"jrnl/pkg/segment"
)

const unfinished = ".jrnl-unfinished"

// checkDir reports whether the target is there already, as an empty directory or
// as one that an earlier rewrite did not finish.
func (c *copier) checkDir() (inPlace bool, err error) {
	if c.Dir == "" { // in a dry run
		return false, nil
	}
	c.Dir = filepath.Clean(c.Dir)
	entries, err := os.ReadDir(c.Dir)
	if errors.Is(err, fs.ErrNotExist) {
		c.stage = filepath.Join(filepath.Dir(c.Dir), "."+filepath.Base(c.Dir)+unfinished)
		return false, nil
	}
	c.stage = filepath.Join(c.Dir, unfinished)
	_, stageErr := os.Stat(filepath.Join(c.stage, filepath.Base(c.j.ManifestPath())))
	for _, entry := range entries {
		if name := entry.Name(); name != "lost+found" && name != unfinished && name != unfinished+".lock" && (stageErr != nil || !c.isOutput(name)) {
			return false, fault.Exists.New("%s is not empty", c.Dir).WithHint("name a new or an empty directory")
		}
	}
	return true, err
}

func (c *copier) isOutput(name string) bool {
	plain, _ := segment.SplitExt(name)
	return name == segment.StateDir || slices.ContainsFunc(c.j.Segments, func(seg *journal.Segment) bool { return filepath.Base(seg.PlainPath()) == plain })
}

// begin makes an empty stage. end removes whatever is left of it.
func (c *copier) begin(inPlace bool) (end func(), err error) {
	unlock, err := c.Disk.Lock(c.stage+".lock", c.perm, time.Second)
	if err != nil {
		return nil, err
	}
	clean := func() (err error) {
		if _, statErr := os.Stat(filepath.Join(c.stage, filepath.Base(c.j.ManifestPath()))); statErr == nil && inPlace {
			entries, _ := os.ReadDir(c.Dir) // checkDir has read it
			for _, entry := range entries {
				if err == nil && c.isOutput(entry.Name()) {
					err = c.Disk.Remove(filepath.Join(c.Dir, entry.Name()))
				}
			}
		}
		if err != nil {
			return err
		}
		return c.Disk.Remove(c.stage)
	}
	end = func() {
		for _, draft := range c.unsynced {
			draft.Discard()
		}
		if c.rejects != nil {
			c.rejects.Discard()
		}
		_ = clean() // a failure leaves litter, which the next run removes
		unlock()
		_ = c.Disk.Remove(c.stage + ".lock")
	}
	if err = clean(); err == nil {
		err = c.Disk.Mkdir(c.stage, c.perm)
	}
	if err != nil {
		end()
	}
	return end, err
}

func (c *copier) finish(inPlace bool) error {
	if err := c.sync(); err != nil {
		return err
	}
	if c.rejects != nil {
		if err := c.Disk.Mkdir(filepath.Join(c.stage, segment.StateDir), c.perm); err != nil {
			return err
		}
		if err := c.rejects.Create(filepath.Join(c.stage, RejectsFile)); err != nil {
			return err
		}
	}
	c.manifest.Rewrites = append(slices.Clone(c.j.Rewrites()), c.record)
	data, err := c.manifest.Encode()
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(c.stage)
	manifest := filepath.Base(c.j.ManifestPath())
	if err := cmp.Or(err, c.Disk.Create(filepath.Join(c.stage, manifest), data, c.perm)); err != nil {
		return err
	}
	if !inPlace {
		return c.Disk.Rename(c.stage, c.Dir)
	}
	for _, entry := range entries {
		if err := c.Disk.Rename(filepath.Join(c.stage, entry.Name()), filepath.Join(c.Dir, entry.Name())); err != nil {
			return err
		}
	}
	return c.Disk.Rename(filepath.Join(c.stage, manifest), filepath.Join(c.Dir, manifest))
}
