package main

import (
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"jrnl/internal/keep"
	"jrnl/pkg/journal"
	"jrnl/pkg/segment"
)

func (a *app) rotate() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rotate [PATH]",
		Short: "Seal the active file, and start an empty one",
		Long: `Rename the active file to the next number, put an empty one in its place, and
list the old one in the manifest. The application never reopens its file, so
while it runs, rotate needs --reopen: a command that restarts it.`,
		Example: `  jrnl rotate /var/log/bank --compress zstd
  jrnl rotate /var/log/bank --max-size 100MB --max-age 24h --reopen 'systemctl restart bank'`,
	}
	var r keep.Rotation
	var reopen string
	r.Wait = 30 * time.Second
	flags := cmd.Flags()
	flags.StringVar(&r.To, "to", "", "move the sealed segment to this `PATH`, on the same file system")
	flags.Var((*size)(&r.MaxSize), "max-size", "rotate only a file of this size or more, or of --max-age")
	flags.Var((*age)(&r.MaxAge), "max-age", "rotate only a file whose first entry is this old, or of --max-size")
	flags.StringVar(&reopen, "reopen", "", "after the rename, run this shell `COMMAND` to make the application let go")
	flags.Var((*age)(&r.Wait), "wait", "how long the application may take to let go")
	c := a.newChange(cmd).withCompress(cmd)
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		r.Compress = c.compression()
		if plain, compression := segment.SplitExt(r.To); compression != segment.None {
			r.To, r.Compress = plain, compression
		}
		if r.Compress != r.Compress.Written() {
			return usage("--to: jrnl reads %s, but writes only zstd and gzip", r.Compress)
		}
		if reopen != "" {
			r.Reopen = func() error { return inShell(reopen).Run() }
			r.Waiting = func(why error) { a.Notef("renamed; waiting up to %v, since %v", r.Wait, why) }
		}
		if r.To != "" {
			if _, err := c.openOne(args); err != nil {
				return err
			}
		}
		return c.each(args, "sealing", func(j *journal.View) error {
			j, err := j.Whole(a.ctx)
			if err != nil {
				return err
			}
			return c.keeper.Rotate(a.ctx, j, r)
		})
	}
	return cmd
}

func inShell(command string) *exec.Cmd {
	cmd := exec.Command("/bin/sh", "-c", command)
	if runtime.GOOS == "windows" {
		cmd = exec.Command("cmd", "/c", command)
	}
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr // standard output is for the report
	return cmd
}
