package main

import (
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/filter"
)

// chooseZone settles --tz and $JRNL_TZ, and has the screens show times in that zone.
func (a *app) chooseZone(cmd *cobra.Command) (err error) {
	source, name := "$JRNL_TZ", os.Getenv("JRNL_TZ")
	if f := cmd.Flags().Lookup("tz"); f != nil && f.Changed {
		source, name = "--tz", f.Value.String()
	}
	if a.zone, err = filter.LoadZone(name); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	a.Out.Zone, a.Err.Zone = a.zone, a.zone
	return nil
}

// now returns the present in the user's zone, as filter.ParseTime takes it.
func (a *app) now() time.Time { return time.Now().In(a.zone) }
