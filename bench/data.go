//go:build linux

package main

import (
	"errors"
	"os"
	"path/filepath"

	"jrnl/internal/sample"
)

// A dataSet is a directory with one journal.
type dataSet struct {
	sample.Options
	size int64 // if it is not the usual one
}

var dataSets = map[string]dataSet{
	"usual": {},
	"1MB":   {size: 1e6},
}

// makeData makes a data set, unless an earlier run has.
func makeData(name, dir string, size int64) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	set, temp := dataSets[name], dir+".tmp"
	if set.size != 0 {
		size = set.size
	}
	if err := errors.Join(os.RemoveAll(temp), os.MkdirAll(temp, 0o755)); err != nil {
		return err
	}
	if err := sample.New(set.Options).WriteFile(filepath.Join(temp, "app.jsonl"), size); err != nil {
		return err
	}
	return os.Rename(temp, dir)
}
