package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// A truth is a history of entries 1, 2, 3 and so on, as an application writes it.
type truth struct {
	*rand.Rand
	entries int
	seq     int
	now     time.Time
}

func (h *truth) write(n int) (lines []byte) {
	for range n {
		if h.IntN(8) == 0 {
			h.restart()
		}
		h.entries, h.seq, h.now = h.entries+1, h.seq+1, h.now.Add(time.Duration(1+h.IntN(600))*time.Minute)
		const format = `{"seq":%d,"modelType":"M","entityKey":"e","actionType":"A","payload":"{\"n\":%d}","timestampMs":%d}`
		lines = append(fmt.Appendf(lines, format, h.seq, h.entries, h.now.UnixMilli()), '\n')
	}
	return lines
}

func (h *truth) restart() { h.seq = 0 }

// A rotator moves the active file of a directory out of the way, as some tool does.
type rotator struct {
	// name gives that of the nth newest segment, or of one rotated at that time.
	name         func(n int, at time.Time) string
	shifts       bool
	copyTruncate bool
	compress     string // an ending
	delay        bool   // the newest stays plain
}

func counted(format string) func(int, time.Time) string {
	return func(n int, _ time.Time) string { return fmt.Sprintf(format, n) }
}

func dated(before, layout, after string) func(int, time.Time) string {
	return func(_ int, at time.Time) string { return before + at.Format(layout) + after }
}

var rotators = map[string]rotator{
	"logrotate":                   {name: counted("app.jsonl.%d"), shifts: true},
	"logrotate copytruncate":      {name: counted("app.jsonl.%d"), shifts: true, copyTruncate: true, compress: ".gz"},
	"logrotate delaycompress":     {name: counted("app.jsonl.%d"), shifts: true, compress: ".gz", delay: true},
	"logrotate xz":                {name: counted("app.jsonl.%d"), shifts: true, compress: ".xz"},
	"logrotate extension":         {name: counted("app.%d.jsonl"), shifts: true, compress: ".gz", delay: true},
	"logrotate dateext":           {name: dated("app.jsonl-", "20060102-1504", ""), compress: ".gz"},
	"logrotate dateext extension": {name: dated("app-", "200601021504", ".jsonl")},
	"spdlog":                      {name: counted("app.%d.jsonl"), shifts: true},
	"lumberjack":                  {name: dated("app-", "2006-01-02T15-04-05.000", ".jsonl"), compress: ".gz"},
	"pm2":                         {name: dated("app__", "2006-01-02_15-04-05", ".jsonl"), copyTruncate: true},
	"pm2 day first":               {name: dated("app__", "02-01-2006_15-04", ".jsonl"), copyTruncate: true, compress: ".gz"},
}

func (r rotator) rotate(t *testing.T, dir string, at time.Time) {
	path := func(n int) string { return filepath.Join(dir, r.name(n, at)) }
	compress := func(path string) {
		if data, err := os.ReadFile(path); err == nil && r.compress != "" {
			check(t, os.WriteFile(path+r.compress, packed(r.compress, data), 0o644), os.Remove(path))
		}
	}
	if r.delay {
		compress(path(1))
	}
	for n := 20; n > 0 && r.shifts; n-- {
		_, _ = os.Rename(path(n), path(n+1)), os.Rename(path(n)+r.compress, path(n+1)+r.compress) // most are absent
	}
	active := filepath.Join(dir, "app.jsonl")
	if r.copyTruncate {
		data, err := os.ReadFile(active)
		check(t, err, os.WriteFile(path(1), data, 0o644), os.Truncate(active, 0))
	} else {
		check(t, os.Rename(active, path(1)), os.WriteFile(active, nil, 0o644))
	}
	if !r.delay {
		compress(path(1))
	}
}

// litter does something that operators do in a journal's directory.
func litter(t *testing.T, h *truth, dir string) {
	files, err := filepath.Glob(dir + "/app*json*")
	files = slices.DeleteFunc(files, func(path string) bool { return strings.HasSuffix(path, ".json") })
	check(t, err)
	file := files[h.IntN(len(files))]
	data, _ := os.ReadFile(file) // a link may lead nowhere by now
	ext := regexp.MustCompile(`\.(gz|xz)$`).FindString(file)
	names := []string{file + ".bak", file + "~", dir + "/app.jsonl.20270102" + ext, dir + "/app-backup.jsonl" + ext}
	backup := names[h.IntN(len(names))]
	if _, err := os.Lstat(backup); err == nil || len(data) == 0 {
		return
	}
	switch h.IntN(6) {
	case 0, 1:
		err = os.WriteFile(backup, data, 0o644)
	case 2:
		err = os.Link(file, backup)
	case 3: // a compression that ran out of disk
		if _, statErr := os.Lstat(file + ".zst"); ext == "" && statErr != nil && filepath.Base(file) != "app.jsonl" {
			whole := packed(".gz", data)
			err = os.WriteFile(file+".1-2027010203.gz", whole[:len(whole)-8], 0o644)
		}
	case 4:
		_ = os.Symlink("app.jsonl", dir+"/current.jsonl") // it may be there already
	case 5:
		err = os.WriteFile(dir+"/app.pid", []byte("4711\n"), 0o644)
	}
	check(t, err)
}

var numberRE = regexp.MustCompile(`\\"n\\":(\d+)`)

func numbersIn(lines string) (numbers []int) {
	for _, m := range numberRE.FindAllStringSubmatch(lines, -1) {
		n, _ := strconv.Atoi(m[1])
		numbers = append(numbers, n)
	}
	return numbers
}

func upTo(from, to int) (numbers []int) {
	for n := from; n <= to; n++ {
		numbers = append(numbers, n)
	}
	return numbers
}

// expectHistory holds cat, replay and relay to the truth. Beside litter they may
// refuse, if they name a file as the cause.
func expectHistory(t *testing.T, dir string, entries int, isLittered bool) {
	t.Helper()
	target := filepath.Join(dir, "..", "target", "all.jsonl")
	for _, args := range [][]string{{"cat", dir}, {"replay", dir, "--model", "M"}, {"relay", dir, "--to", target}} {
		out, stderr, code := jrnl(t, args...)
		if code != 0 && isLittered && strings.Contains(stderr, dir+"/app") {
			t.Logf("%s refuses: %s", args[0], stderr)
			continue
		}
		if args[0] == "relay" {
			out, _, _ = jrnl(t, "cat", target)
		}
		if got := numbersIn(out); code != 0 || !slices.Equal(got, upTo(1, entries)) {
			files, _ := exec.Command("sh", "-c", `cd "$0" && head -c 150 * | cat -v`, dir).Output()
			t.Fatalf("%s exits %d with %v, of %d entries: %s\n%s", args[0], code, got, entries, stderr, files)
		}
	}
}

// expectPruningInOrder deletes one segment after another. What is left must be the end of the history.
func expectPruningInOrder(t *testing.T, dir string, entries int, isLittered bool) {
	t.Helper()
	active := filepath.Join(dir, "app.jsonl")
	_, _, _ = jrnl(t, "outbox", "close", active, "--discard")
	if _, stderr, code := jrnl(t, "seal", active); code != 0 && !isLittered {
		t.Fatalf("seal exits %d: %s", code, stderr)
	}
	for _, keep := range []string{"2", "1"} {
		_, stderr, pruneCode := jrnl(t, "prune", active, "--keep", keep, "--yes")
		out, _, code := jrnl(t, "cat", active)
		got := numbersIn(out)
		isEnd := slices.Equal(got, upTo(entries-len(got)+1, entries))
		// A backup of a pruned segment is history again, though the one after it may be gone.
		isInOrder := slices.IsSorted(got) && len(slices.Compact(slices.Clone(got))) == len(got) && slices.Contains(got, entries)
		if !isLittered && (pruneCode != 0 || code != 0 || !isEnd) || code == 0 && !isInOrder {
			t.Fatalf("prune --keep %s exits %d, and cat %d with %v, of %d entries: %s", keep, pruneCode, code, got, entries, stderr)
		}
	}
}

func TestHistoryAsOtherToolsKeepIt(t *testing.T) {
	seeds, _ := strconv.Atoi(os.Getenv("JRNL_TEST_SEEDS"))
	for name, r := range rotators {
		for seed := range uint64(max(seeds, 6)) {
			t.Run(fmt.Sprint(name, "/", seed), func(t *testing.T) {
				t.Parallel()
				h := &truth{Rand: rand.New(rand.NewPCG(seed, uint64(len(name)))), now: time.Date(2026, 9, 27, 0, 0, 0, 0, time.UTC)}
				dir, isLittered := filepath.Join(t.TempDir(), "log"), seed%2 == 1
				for range 1 + h.IntN(12) {
					check(t, appendTo(dir+"/app.jsonl", h.write(1+h.IntN(5))))
					if isLittered && h.IntN(3) == 0 {
						litter(t, h, dir)
					}
					switch h.IntN(10) {
					case 0:
						expectHistory(t, dir, h.entries, isLittered)
					case 1:
						_, _, _ = jrnl(t, "seal", dir+"/app.jsonl")
					}
					if r.rotate(t, dir, h.now); !r.copyTruncate && h.IntN(2) == 0 {
						h.restart()
					}
				}
				check(t, appendTo(dir+"/app.jsonl", h.write(h.IntN(3))))
				expectHistory(t, dir, h.entries, isLittered)
				if !isLittered {
					succeed(t, "verify", dir, "--strict", "--ignore", "segment-unlisted")
				}
				expectPruningInOrder(t, dir, h.entries, isLittered)
			})
		}
	}
}

func TestHistoryAsLogrotateKeepsIt(t *testing.T) {
	if _, err := exec.LookPath("logrotate"); err != nil {
		t.Skip("needs logrotate")
	}
	for _, options := range []string{
		"create", "copytruncate,compress", "create,compress,delaycompress", "create,extension .jsonl,compress",
		"create,start 0", "create,compress,compresscmd /usr/bin/xz,compressext .xz",
		"create,compress,compresscmd /usr/bin/bzip2,compressext .bz2",
	} {
		t.Run(options, func(t *testing.T) {
			t.Parallel()
			if program := regexp.MustCompile(`/usr/bin/\w+`).FindString(options); program != "" {
				if _, err := os.Stat(program); err != nil {
					t.Skip("needs " + program)
				}
			}
			root := t.TempDir()
			dir, h := root+"/log", &truth{Rand: rand.New(rand.NewPCG(1, 2)), now: time.Now().Add(-1000 * time.Hour)}
			config := fmt.Sprintf("%s/app.jsonl {\nrotate 20\n%s\n}\n", dir, strings.ReplaceAll(options, ",", "\n"))
			check(t, os.WriteFile(root+"/config", []byte(config), 0o644), appendTo(dir+"/app.jsonl", h.write(2)))
			tail := start(t, "jrnl", "tail", "-f", dir, "--cursor-file", root+"/cursor")
			for range 11 {
				out, err := exec.Command("logrotate", "--force", "--state", root+"/state", root+"/config").CombinedOutput()
				if err != nil {
					t.Fatalf("%v: %s", err, out)
				}
				check(t, appendTo(dir+"/app.jsonl", h.write(3)))
			}
			expectHistory(t, dir, h.entries, false)
			tail.expect(t, []byte(succeed(t, "cat", dir)))
			expectPruningInOrder(t, dir, h.entries, false)
		})
	}
}

func TestHealthyJournalsRaiseNoAlarm(t *testing.T) {
	const hour = 3_600_000
	line := func(seq, n int, ms int64) []byte {
		const format = `{"seq":%d,"modelType":"M","actionType":"A","payload":"{\"n\":%d}","timestampMs":%d}` + "\n"
		return fmt.Appendf(nil, format, seq, n, 1_790_000_000_000+ms)
	}
	// Each gives entry n of 24, which is in file (n-1)/6.
	histories := map[string]func(n int) []byte{
		"a collector's times":             func(n int) []byte { return line(n, n, int64(n*7%11)*hour) },
		"a clock step":                    func(n int) []byte { return line(n, n, int64(n)*1000-int64(n/13)*hour) },
		"a clock step and restarts":       func(n int) []byte { return line(1+(n-1)%6, n, int64(n)*1000-int64(n/13)*hour) },
		"a small clock step and restarts": func(n int) []byte { return line(1+(n-1)%6, n, int64(n)*1000-int64(n/13)*2500) },
		"a clock that was not set at first": func(n int) []byte {
			return line(1+(n-1)%6, n, int64(n)*1000-int64(1-min(1, (n-1)%6))*1_790_000_000_000)
		},
		"a stray time": func(n int) []byte { return line(1+(n-1)%6, n, int64(n)*1000+int64(n/7*(7/n))*9000*hour) },
	}
	for name, entry := range histories {
		for _, layout := range []string{"app.jsonl.3 app.jsonl.2 app.jsonl.1", "app-1.jsonl app-2.jsonl app-3.jsonl",
			"app.3.jsonl app.2.jsonl app.1.jsonl", "app.000001.jsonl app.000002.jsonl app.000003.jsonl"} {
			t.Run(name+"/"+layout, func(t *testing.T) {
				t.Parallel()
				dir, files := t.TempDir()+"/log", append(strings.Fields(layout), "app.jsonl")
				for n := 1; n <= 24; n++ {
					check(t, appendTo(filepath.Join(dir, files[(n-1)/6]), entry(n)))
				}
				check(t, appendTo(dir+"/app.pid", []byte("4711\n")), appendTo(dir+"/app.log.1.gz", packed(".gz", bytes.Repeat([]byte("started\n"), 9))))
				for _, command := range []string{"verify", "seal", "verify"} {
					if out, stderr, code := jrnl(t, command, dir, "--json"); code != 0 || stderr != "" || strings.Contains(out, `"code"`) {
						t.Fatalf("%s exits %d: %s%s", command, code, out, stderr)
					}
					expectHistory(t, dir, 24, false)
				}
			})
		}
	}
}
