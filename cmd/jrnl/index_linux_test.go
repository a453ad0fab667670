package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// keptJournal writes and seals a random journal. Its segments have several extents each.
func keptJournal(t *testing.T, random *rand.Rand, compress string, isFlawed bool) string {
	dir, seq, ms := t.TempDir(), 0, int64(1790000000000)
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	for segment, lines := range []int{1500, 3, 2500, 900, 20} {
		var data []byte
		for i := range lines {
			if seq++; random.IntN(700) == 0 {
				seq = 1
			}
			ms += int64(random.IntN(3000) - 500)
			time, key, payload := ms, "", fmt.Sprintf(`{\"n\":%d,\"pad\":\"%x\"}`, i, random.Uint64())
			if random.IntN(300) == 0 {
				time = 0
			}
			if random.IntN(10) == 0 {
				key = fmt.Sprint("k", segment, "-", i)
			}
			const format = `{"seq":%d,"modelType":%q,"entityKey":"%s%d","actionType":%q,"payload":"%s","outcome":%q,` +
				`"error":%q,"principal":"p%d","timestampMs":%d,"idempotencyKey":%q,"causalParentId":%q}` + "\n"
			data = fmt.Appendf(data, format, seq, pick("M", "N"), pick("e", `\u0065`), random.IntN(2000), pick("A", "B"), payload,
				pick("Succeeded", "Succeeded", "Failed"), pick("x", "y"), ms/400_000%50, time, key, pick("", "", fmt.Sprint("c", i)))
			if isFlawed && i == 2 {
				data = append(data, `{"actionType":"A","payload":"1","idempotencyKey":"again"}`+"\n"...)
			}
		}
		if isFlawed && segment == 1 {
			data = append(data, `{"seq":9000,"actionType":"A","payload":"1"}`+"\n"...) // a gap between two segments
		} else if isFlawed && segment == 3 {
			data = append(data, `{"actionType":"A","payload":"{"}`+"\n"...)
		}
		check(t, appendTo(dir+"/app.jsonl", data))
		if args := []string{"rotate", dir, "--compress", compress}; lines != 20 && compress == "none" {
			succeed(t, args[:2]...)
		} else if lines != 20 {
			succeed(t, args...)
		}
	}
	return dir
}

var howVerifiedRE = regexp.MustCompile(`"deep":\w+,"indexedEntries":\d+,`)

func answerOf(t *testing.T, dir, command string) string {
	stdout, stderr, code := jrnl(t, append(strings.Fields(command), dir)...)
	if code > 1 {
		t.Fatalf("%s: exit %d: %s", command, code, stderr)
	}
	return fmt.Sprint(howVerifiedRE.ReplaceAllString(stdout, ""), stderr, code)
}

func TestAnIndexChangesNoAnswer(t *testing.T) {
	catalog := file(t, "c.yaml", `{M: {A: "(n:i8,pad:s)", B: "(n:i8,pad:s)"}}`)
	renaming := file(t, "m.yaml", `migrations: [{action: A, from: unstamped, to: "(n:i8,pad:s)", toAction: Z}]`)
	for seed, compress := range []string{"zstd", "none", "gzip", "zstd"} {
		t.Run(compress, func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 12))
			dir := keptJournal(t, random, compress, seed%2 == 1)
			at := func() int { return 1790000000000 + random.IntN(5_000_000) }
			since := at()
			commands := []string{
				"stats --json", "stats", "stats --json --outcome failed", "stats --json --by principal --sum payload.n --entity e7",
				"verify --json", "verify --json --schemas " + catalog, "cat --action Z --principal p3 --migrations " + renaming,
				fmt.Sprint("cat --fields file,line,seq --entity e", random.IntN(2000), " --entity e9"), "cat --entity nobody",
				fmt.Sprint("cat --since ", since, " --until ", since+200_000), fmt.Sprint("tail -n 7 --until ", at()),
				fmt.Sprint("cat --outcome failed --model N --principal p", random.IntN(50)), "tail -n 3 --caused-by c77 --caused-by c5",
				"cat --idempotency-key again --idempotency-key k2-" + fmt.Sprint(random.IntN(2500)), "tail --idempotency-key=",
			}
			indexes, err := filepath.Glob(dir + "/.jrnl/app/index/*")
			if check(t, err); len(indexes) != 4 {
				t.Fatal(indexes)
			}
			answers := func() (all []string) {
				for _, command := range commands {
					all = append(all, answerOf(t, dir, command))
				}
				return all
			}
			with := answers()
			if deep := answerOf(t, dir, "verify --json --deep"); deep != with[4] {
				t.Errorf("deep: %s\nquick: %s", deep, with[4])
			}
			if seed == 0 && !strings.Contains(succeed(t, "verify", "--json", dir), `"indexedEntries":4903`) {
				t.Error("verify has decoded what it need not")
			}
			spoil(t, random, indexes)
			spoilt := answers()
			check(t, os.RemoveAll(dir+"/.jrnl/app/index"))
			for i, without := range answers() {
				if with[i] != without || spoilt[i] != without {
					t.Errorf("%s:\nwith    %.600s\nspoilt  %.600s\nwithout %.600s", commands[i], with[i], spoilt[i], without)
				}
			}
			manifest, err := os.ReadFile(dir + "/app.manifest.json")
			succeed(t, "seal", dir)
			again, againErr := os.ReadFile(dir + "/app.manifest.json")
			remade, _ := filepath.Glob(dir + "/.jrnl/app/index/*")
			if check(t, err, againErr); string(again) != string(manifest) || len(remade) != 4 {
				t.Error("seal has not made the same indexes again")
			}
		})
	}
}

// spoil gives one index another's bytes, cuts one, and flips bits in the others.
func spoil(t *testing.T, random *rand.Rand, indexes []string) {
	var before []byte
	for i, path := range indexes {
		data, err := os.ReadFile(path)
		switch check(t, err); i {
		case 1:
			data = before
		case 2:
			data = data[:random.IntN(len(data))]
		default:
			before = append([]byte{}, data...)
			for range 1 + len(data)/500 {
				data[random.IntN(len(data)-300)] ^= 1 << random.IntN(8)
			}
		}
		check(t, os.WriteFile(path, data, 0o644))
	}
}

func TestAFlippedBitIsSeenThoughSizeAndTimeAreTheSame(t *testing.T) {
	for _, compress := range []string{"none", "zstd"} {
		random := rand.New(rand.NewPCG(3, 4))
		dir := keptJournal(t, random, compress, false)
		paths, _ := filepath.Glob(dir + "/app.000003.*")
		sound, err := os.ReadFile(paths[0])
		check(t, err)
		for range 4 {
			data := append([]byte{}, sound...)
			data[random.IntN(len(data))] ^= 1 << random.IntN(8)
			check(t, os.WriteFile(paths[0], data, 0o644), os.Chtimes(paths[0], time.Time{}, time.Now().Add(-time.Hour)))
			quick, deep := answerOf(t, dir, "verify --json"), answerOf(t, dir, "verify --json --deep")
			if _, _, code := jrnl(t, "cat", dir, "--model", "M"); code != 1 || quick != deep || !strings.HasSuffix(quick, "1") {
				t.Errorf("cat exits %d\nquick: %s\ndeep: %s", code, quick, deep)
			}
		}
		// One that is newer than its index is checked whole, even by a read that needs none of it.
		check(t, os.Chtimes(paths[0], time.Time{}, time.Now().Add(time.Hour)))
		if _, _, code := jrnl(t, "cat", dir, "--entity", "nobody"); code != 1 {
			t.Errorf("cat exits %d", code)
		}
	}
}

func TestAnIndexGoesWithItsSegment(t *testing.T) {
	dir := t.TempDir()
	holds := func(text string) bool {
		paths, _ := filepath.Glob(dir + "/.jrnl/*/index/*")
		for _, path := range paths {
			if data, _ := os.ReadFile(path); strings.Contains(string(data), text) {
				return true
			}
		}
		return false
	}
	for _, who := range []string{"first", "second", "third"} {
		check(t, appendTo(dir+"/app.jsonl", fmt.Appendf(nil, `{"actionType":"A","entityKey":"of-%s","principal":"by-%[1]s"}`+"\n", who)))
		succeed(t, "rotate", dir)
	}
	succeed(t, "prune", dir, "--keep", "2", "--yes")
	if holds("of-first") || !holds("by-second") {
		t.Error("after prune")
	}
	out := t.TempDir() + "/out"
	succeed(t, "redact", dir, "--field", "principal", "--entity", "of-second", "--out", out)
	succeed(t, "install", out, dir)
	if holds("by-second") || !holds("of-second") || !holds("by-third") {
		t.Error("after install")
	}
}
