//go:build linux

// Command bench times jrnl beside the tools that people would use instead. It
// makes its own data, runs the contenders in turn, and prints a Markdown table.
//
//	go run ./bench [-size BYTES] [-runs N] [-dir DIR] [PATTERN]
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"jrnl/internal/render"
)

// A race is one job, done by jrnl and by a peer. Commands run under sh in the
// directory of the data set.
type race struct {
	name     string
	data     string // the name of a data set
	jrnl     string
	peerName string
	peer     string
	parquet  string // the same question of a copy in Parquet
	setup    string // runs before each timed command
	exit     int    // of jrnl
	serves   bool   // a collector runs, with a journal at $URL
	cpu      bool   // report the time on a core, and not on the clock
	perEntry bool   // report entries a second too
}

func main() {
	log.SetFlags(0)
	size := flag.Int64("size", 1e9, "bytes in a data set")
	runs := flag.Int("runs", 5, "timed runs of each command; the median counts")
	dir := flag.String("dir", filepath.Join(os.TempDir(), "jrnl-bench"), "where data sets are made and kept")
	post := flag.String("post", "", "only post each line of standard input to this URL")
	only := flag.String("make", "", "only make this data set, in -dir")
	flag.Parse()
	var err error
	switch {
	case *post != "":
		err = postLines(*post)
	case *only != "":
		err = makeData(*only, *dir, *size)
	default:
		err = run(filepath.Join(*dir, fmt.Sprint(*size)), *size, *runs, regexp.MustCompile(flag.Arg(0)))
	}
	if err != nil {
		log.Fatal(err)
	}
}

func self(args ...string) *exec.Cmd {
	cmd := exec.Command(os.Args[0], args...)
	cmd.Stderr = os.Stderr
	return cmd
}

func run(dir string, size int64, runs int, pattern *regexp.Regexp) error {
	build := exec.Command("go", "build", "-o", filepath.Join(dir, "bin")+"/", "jrnl/cmd/jrnl")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	if err := errors.Join(build.Run(), os.Setenv("PATH", filepath.Join(dir, "bin")+":"+os.Getenv("PATH"))); err != nil {
		return err
	}
	fmt.Println("| Job | jrnl | Memory | Peer | Peer's time | Ratio |\n|---|--:|--:|---|--:|--:|")
	for _, r := range races() {
		if !pattern.MatchString(r.name) {
			continue
		}
		data := filepath.Join(dir, r.data)
		// In a process of its own: a command's peak memory includes that of the one that starts it.
		if err := self("-size", fmt.Sprint(size), "-dir", data, "-make", r.data).Run(); err != nil {
			return err
		}
		if err := r.run(data, runs); err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
	}
	return nil
}

func (r race) run(dir string, runs int) error {
	var ours, theirs, inParquet []time.Duration
	var memory int64
	for i := range runs + 1 { // the first run warms the page cache
		took, peak, err := r.time(dir, r.jrnl, r.exit)
		if err != nil {
			return err
		}
		var peerTook time.Duration
		if r.peer != "" {
			if peerTook, _, err = r.time(dir, r.peer, 0); err != nil {
				return err
			}
		}
		if r.parquet != "" {
			parquetTook, _, err := r.time(dir, r.parquet, 0)
			if err != nil {
				return err
			}
			inParquet = append(inParquet, parquetTook)
		}
		if i > 0 {
			ours, theirs, memory = append(ours, took), append(theirs, peerTook), max(memory, peak)
		}
	}
	took, peerTook := median(ours), median(theirs)
	row := fmt.Sprintf("| %s | %s", r.name, seconds(took))
	if r.perEntry {
		var entries int64
		out, err := exec.Command("sh", "-c", `cat "$0"/*.jsonl | wc -l`, dir).Output()
		if _, scanErr := fmt.Sscan(string(out), &entries); err != nil || scanErr != nil {
			return errors.Join(err, scanErr)
		}
		row += fmt.Sprintf(" (%s/s)", render.Number(int64(float64(entries)/took.Seconds()/1000)*1000))
	}
	if row += fmt.Sprintf(" | %d MiB", memory>>10); r.peer == "" {
		fmt.Println(row, "| | | |")
	} else {
		fmt.Printf("%s | %s | %s | %.2fx |", row, r.peerName, seconds(peerTook), peerTook.Seconds()/took.Seconds())
		if r.parquet != "" {
			fmt.Printf(" %s |", seconds(median(inParquet[1:])))
		}
		fmt.Println()
	}
	return nil
}

// time returns how long a command took, and the most KiB that one of its processes held.
func (r race) time(dir, command string, exit int) (took time.Duration, peak int64, err error) {
	for _, script := range []string{r.setup, command} {
		var stderr strings.Builder
		cmd := exec.Command("sh", "-c", script)
		cmd.Dir, cmd.Stderr = dir, &stderr
		if r.serves && script == command {
			stop, err := serve(cmd)
			if err != nil {
				return 0, 0, err
			}
			defer stop()
		}
		start := time.Now()
		if err = cmd.Run(); cmd.ProcessState == nil || err != nil && cmd.ProcessState.ExitCode() != exit {
			return 0, 0, fmt.Errorf("%s: %w\n%s", script, err, &stderr)
		}
		took, peak = time.Since(start), cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss
		if r.cpu {
			took = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		}
	}
	return took, peak, nil
}

func median(times []time.Duration) time.Duration {
	slices.Sort(times)
	return times[len(times)/2]
}

func seconds(d time.Duration) string {
	if d < 100*time.Millisecond {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}
