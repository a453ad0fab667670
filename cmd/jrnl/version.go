package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// A release sets these when it links. Other builds have what Go recorded.
var releaseVersion, releaseCommit string

func version() string {
	version, commit := releaseVersion, releaseCommit
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = cmp.Or(commit, setting.Value)
			}
		}
	}
	return fmt.Sprintf("%s, commit %.12s", cmp.Or(version, "(devel)"), cmp.Or(commit, "unknown"))
}
