package main

import (
	"cmp"
	"fmt"
	"runtime/debug"
)

// A release sets this when it links. Other builds have what Go recorded.
var releaseVersion string

func version() string {
	version, commit := releaseVersion, ""
	if info, ok := debug.ReadBuildInfo(); ok {
		version = cmp.Or(version, info.Main.Version)
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				commit = setting.Value
			}
		}
	}
	return fmt.Sprintf("%s, commit %.12s", cmp.Or(version, "(devel)"), cmp.Or(commit, "unknown"))
}
