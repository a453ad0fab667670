//go:build !linux

package durable

import "os"

func renameNoReplace(from, to string) error { return linkAndUnlink(from, to) }

func startWriteback(*os.File, int64, int64) {}

func readACL(string) string { return "" }

func writeACL(*os.File, string) error { return nil }
