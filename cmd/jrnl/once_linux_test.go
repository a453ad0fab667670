package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"jrnl/pkg/journal"
)

// A courier writes a random journal, relays it, and does to it what operators do.
type courier struct {
	t         *testing.T
	random    *rand.Rand
	root, dir string
	target    string
	store     string // where the target's entries lie
	newTarget func(name string) (target, store string)
	flags     []string
	seen      map[string]bool // identities
	n         int
	want      []int // what the target must hold
	steps     []string
}

func (c *courier) line() []byte {
	pick := func(from ...string) string { return from[c.random.IntN(len(from))] }
	c.n++
	model, entity, action := pick("M", "N"), pick("a", "b"), pick("Add", "Set")
	outcome, key := pick("Succeeded", "Succeeded", "Failed"), pick("", "", "", "k1", "k2")
	ms := 1790000000000 + c.n/3*1000 - c.random.IntN(2)*500 // times repeat, and step back
	identity := fmt.Sprint(model, entity, action, outcome, key)
	if outcome == "Failed" {
		identity += fmt.Sprint(ms)
	}
	if key == "" || !c.seen[identity] {
		c.seen[identity], c.want = true, append(c.want, c.n)
	}
	const format = `{"seq":%d,"modelType":%q,"entityKey":%q,"actionType":%q,"payload":"{\"n\":%d,\"pin\":%d}",` +
		`"schema":"","outcome":%q,"timestampMs":%d,"idempotencyKey":%q}` + "\n"
	return fmt.Appendf(nil, format, c.n, model, entity, action, c.n, c.n*7, outcome, ms, key)
}

func (c *courier) add(n int) {
	for range n {
		check(c.t, appendTo(c.dir+"/app.jsonl", c.line()))
	}
}

func (c *courier) relayArgs() []string {
	return append([]string{"relay", c.dir, "--to", c.target}, c.flags...)
}

// relay delivers all, and takes the way out of any refusal.
func (c *courier) relay() {
	_, stderr, code := jrnl(c.t, c.relayArgs()...)
	if code != 0 && strings.Contains(stderr, "outbox close") {
		succeed(c.t, "outbox", "close", c.dir, "--to", c.target, "--discard")
		_, stderr, code = jrnl(c.t, c.relayArgs()...)
	}
	if code != 0 && strings.Contains(stderr, "empty target") {
		c.steps = append(c.steps, "(new target)")
		jrnl(c.t, "outbox", "close", c.dir, "--discard") // there may be none
		c.target, c.store = c.newTarget(fmt.Sprint("t", len(c.steps), "-", filepath.Base(c.root)))
		c.restart()
		_, stderr, code = jrnl(c.t, c.relayArgs()...)
	}
	if code != 0 {
		c.t.Fatalf("after %v: exit %d: %s", c.steps, code, stderr)
	}
}

// restart works out what an empty target must come to hold: the source, less its repeats.
func (c *courier) restart() {
	c.want, c.seen = nil, map[string]bool{}
	for line := range strings.Lines(succeed(c.t, "cat", c.dir)) {
		var e struct {
			Seq, TimestampMs                                          int
			ModelType, EntityKey, ActionType, Outcome, IdempotencyKey string
		}
		check(c.t, json.Unmarshal([]byte(line), &e))
		identity := fmt.Sprint(e.ModelType, e.EntityKey, e.ActionType, e.Outcome, e.IdempotencyKey)
		if e.Outcome == "Failed" {
			identity += fmt.Sprint(e.TimestampMs)
		}
		if e.IdempotencyKey == "" || !c.seen[identity] {
			c.seen[identity], c.want = true, append(c.want, e.Seq)
		}
	}
}

// afterDelivery runs a command that may be refused until all is delivered.
func (c *courier) afterDelivery(args ...string) {
	if _, stderr, code := jrnl(c.t, args...); code == 4 {
		c.relay()
		succeed(c.t, args...)
	} else if code != 0 {
		c.t.Fatalf("after %v: %v: exit %d: %s", c.steps, args, code, stderr)
	}
}

func (c *courier) rewrite(args ...string) {
	out := filepath.Join(c.root, fmt.Sprint("out", len(c.steps)))
	c.add(1)
	succeed(c.t, "rotate", c.dir)
	succeed(c.t, append(args, c.dir, "--out", out)...)
	c.afterDelivery("install", out, c.dir)
}

func (c *courier) step(name string) {
	c.steps = append(c.steps, name)
	state, backup := c.dir+"/.jrnl", c.root+"/backup"
	switch name {
	case "rotate":
		succeed(c.t, "rotate", c.dir, "--compress", "zstd")
	case "prune":
		c.afterDelivery("prune", c.dir, "--keep", "1", "--yes")
	case "compact":
		c.rewrite("compact", "--schemas", file(c.t, "s.yaml", "M: {Set: {coalesce: true}}"))
	case "migrate":
		rename := []string{"", ", toAction: Plus"}[c.random.IntN(2)]
		set := `migrations: [{action: Add, from: unstamped, to: "(n:i8,pin:i8)"` + rename + `}]`
		c.rewrite("migrate", "--migrations", file(c.t, "m.yaml", set))
	case "redact":
		c.rewrite("redact", "--field", "payload.pin")
	case "repair": // two entries run together, and the relay stops there
		check(c.t, appendTo(c.dir+"/app.jsonl", append(bytes.TrimSpace(c.line()), c.line()...)))
		c.add(2)
		jrnl(c.t, c.relayArgs()...)
		out := filepath.Join(c.root, fmt.Sprint("out", len(c.steps)))
		succeed(c.t, "repair", c.dir, "--out", out)
		succeed(c.t, "install", out, c.dir)
	case "close":
		c.afterDelivery("outbox", "close", c.dir)
	case "rename":
		check(c.t, os.Rename(c.dir, c.dir+"x"))
		c.dir += "x"
	case "back up":
		check(c.t, os.RemoveAll(backup), os.CopyFS(backup, os.DirFS(state)))
	case "restore":
		check(c.t, os.RemoveAll(state), os.CopyFS(state, os.DirFS(backup)))
	case "lose":
		check(c.t, os.RemoveAll(state))
	}
	// With no outbox, nothing holds back what comes next.
	if name == "relay" || name == "close" || name == "lose" || name == "restore" {
		c.relay()
	}
}

func newCourier(t *testing.T, seed uint64, central, url string) *courier {
	c := &courier{t: t, random: rand.New(rand.NewPCG(seed, 11)), root: t.TempDir(), seen: map[string]bool{}}
	c.dir = c.root + "/log"
	c.newTarget = func(name string) (string, string) {
		if name += fmt.Sprint("-", seed); seed%2 == 0 {
			return url + "/journals/" + name, filepath.Join(central, name)
		}
		return filepath.Join(c.root, name, "t.jsonl"), filepath.Join(c.root, name)
	}
	if c.target, c.store = c.newTarget("t"); seed%4 == 0 {
		c.flags = []string{"--batch", "5"}
	}
	check(t, os.Mkdir(c.dir, 0o755))
	return c
}

func TestATargetReplaysAsItsSourceDoes(t *testing.T) {
	central := t.TempDir()
	_, url := startCollector(t, central)
	for seed := range uint64(4) {
		c := newCourier(t, seed, central, url)
		c.add(80)
		sent := succeed(t, c.relayArgs()...)
		if !strings.Contains(sent, fmt.Sprintf("had %d of them", c.n-len(c.want))) {
			t.Errorf("%d are repeats: %s", c.n-len(c.want), sent)
		}
		for _, model := range []string{"M", "N"} {
			replay := []string{"replay", "--model", model, "--fields", "entityKey,actionType,payload"}
			if source := succeed(t, append(replay, c.dir)...); source == "" || source != succeed(t, append(replay, c.store)...) {
				t.Errorf("seed %d: %s replays otherwise", seed, model)
			}
		}
	}
}

func TestEachEntryArrivesOnceWhateverIsDoneInBetween(t *testing.T) {
	central := t.TempDir()
	_, url := startCollector(t, central)
	steps := []string{
		"relay", "relay", "rotate", "prune", "compact", "migrate", "redact", "repair", "close", "rename", "back up", "restore", "lose",
	}
	const seeds = 14
	refused := 0
	for seed := range uint64(seeds) {
		c := newCourier(t, seed, central, url)
		c.add(3)
		c.step("relay")
		c.step("back up")
		for range 8 {
			c.add(c.random.IntN(5))
			c.step(steps[c.random.IntN(len(steps))])
		}
		c.relay()
		if got := numbersIn(succeed(t, "cat", c.store)); !slices.Equal(got, c.want) {
			t.Errorf("seed %d, after %v:\ngot  %v\nwant %v", seed, c.steps, got, c.want)
		}
		if slices.Contains(c.steps, "(new target)") {
			refused++
		}
	}
	if refused == 0 || refused > seeds/2 {
		t.Errorf("%d of %d runs had to start over", refused, seeds)
	}
}

// The sample's outbox has recorded two of five entries as sent. The target has had four, and has pruned three.
func TestAnOutboxAndASinkOfFormat1GoOn(t *testing.T) {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err, os.CopyFS(dir, os.DirFS("../../testdata/formats/1/relayed")))
	target := dir + "/sink/app.jsonl"
	outbox := dir + "/log/.jrnl/app/outbox-" + journal.Sum([]byte(target))[:16]
	state, err := os.ReadFile(dir + "/outbox/state.json")
	check(t, err, os.MkdirAll(outbox, 0o700))
	check(t, os.WriteFile(outbox+"/state.json", bytes.Replace(state, []byte("/srv/sink/app.jsonl"), []byte(target), 1), 0o600))
	if sent := succeed(t, "relay", dir+"/log", "--to", target); !strings.Contains(sent, "sent 3 entries") || !strings.Contains(sent, "had 2") {
		t.Error(sent)
	}
	if got := numbersIn(succeed(t, "cat", target)); !slices.Equal(got, []int{4, 5}) {
		t.Error(got)
	}
	check(t, os.RemoveAll(dir+"/log/.jrnl"))
	if _, stderr, code := jrnl(t, "relay", dir+"/log", "--to", target); code != 1 || !strings.Contains(stderr, "keys of its own") {
		t.Errorf("without the outbox: exit %d: %s", code, stderr)
	}
	succeed(t, "relay", dir+"/log", "--to", dir+"/empty/app.jsonl")
}

func TestAnOutboxRefusesAnotherTokenWithoutItsUser(t *testing.T) {
	var log output
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(&log, strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "))
	}))
	defer server.Close()
	active := t.TempDir() + "/app.jsonl"
	for _, c := range []struct {
		token, user string
		code        int
	}{{"a", "ana", 0}, {"a", "", 0}, {"b", "", 2}, {"b", "bob", 2}, {"c", "ana", 0}, {"c", "", 0}, {"a", "", 2}} {
		t.Setenv("JRNL_TOKEN", c.token)
		succeed(t, "append", active, "--action", "A")
		if _, stderr, code := jrnl(t, "relay", active, "--to", server.URL, "--user", c.user); code != c.code {
			t.Errorf("%+v: exit %d: %s", c, code, stderr)
		}
	}
	if log.String() != "aacccc" {
		t.Error(&log)
	}
}

func TestARelayFollowsALinkToAnotherDirectory(t *testing.T) {
	dir := t.TempDir()
	succeed(t, "append", dir+"/a/app.jsonl", "--action", "A", "--payload", `{"n":1}`)
	succeed(t, "append", dir+"/b/app.jsonl", "--action", "A", "--payload", `{"n":2}`)
	check(t, os.Symlink("a", dir+"/current"), os.Symlink("b", dir+"/next"))
	args := []string{"relay", dir + "/current/app.jsonl", "--to", dir + "/t/app.jsonl", "--json"}
	relay := start(t, "jrnl", append(args, "-f")...)
	for n := 1; n <= 2; n++ {
		if !eventually(func() bool { return strings.Count(relay.stdout.String(), `"sent"`) == n }) {
			t.Fatal(&relay.stderr)
		}
		_ = os.Rename(dir+"/next", dir+"/current") // only once
	}
	relay.kill()
	succeed(t, args...)
	if got := numbersIn(succeed(t, "cat", dir+"/t")); !slices.Equal(got, []int{1, 2}) {
		t.Error(got)
	}
}
