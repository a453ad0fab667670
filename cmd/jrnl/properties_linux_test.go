package main

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"jrnl/internal/sample"
	"jrnl/pkg/logentry"
)

func file(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func renaming(t *testing.T, action, from, to string) string {
	return file(t, "set.yaml", fmt.Sprintf(`migrations: [{action: %s, from: "(%s:i8,memo:s)", to: "(%s:i8,memo:s)", steps: [rename: {from: %[2]s, to: %[3]s}]}]`, action, from, to))
}

func migrated(t *testing.T, path, set string) string {
	out := filepath.Join(t.TempDir(), "out")
	succeed(t, "migrate", path, "--migrations", set, "--out", out)
	return filepath.Join(out, "app.jsonl")
}

func TestMigrationDisturbsNothingElse(t *testing.T) {
	t.Parallel()
	awkward := []string{`"big":18446744073709551615`, `"d":1.10`, `"huge":1e400`, `"t":"<&>"`, `"c":"\u0001\n"`, `"a.b":1`, `"*":[ 1 ,2]`, `"0":{"amountCents":1}`, `"dup":1,"dup":2`, "\n\"é\" :\t\"\xff\""}
	random := rand.New(rand.NewPCG(1, 2))
	var source, want []byte
	for range 2000 {
		members := []string{`"KEY":5`}
		for _, i := range random.Perm(len(awkward))[:random.IntN(5)] {
			members = append(members, awkward[i])
		}
		random.Shuffle(len(members), func(a, b int) { members[a], members[b] = members[b], members[a] })
		line := fmt.Sprintf(`{"x":1.10, "schema":"STAMP","payload": "%s","actionType":"Deposit","\u0078":[]}%s`,
			[]byte(logentry.Quote("{"+strings.Join(members, ",")+"}")), []string{"\n", "\r\n", "\n\n"}[random.IntN(3)])
		source = append(source, strings.NewReplacer("KEY", "amountCents", "STAMP", "2:821c7650a597bbdd").Replace(line)...)
		want = append(want, strings.NewReplacer("KEY", "amountMinor", "STAMP", "NEW").Replace(line)...)
	}
	want = bytes.ReplaceAll(want, []byte("NEW"), []byte(strings.TrimSpace(succeed(t, "fingerprint", "--shape", "(amountMinor:i8,memo:s)"))))
	original, forwards := file(t, "app.jsonl", string(source)), renaming(t, "Deposit", "amountCents", "amountMinor")
	once := migrated(t, original, forwards)
	for name, c := range map[string]struct {
		path string
		want []byte
	}{
		"once":          {once, want},
		"twice":         {migrated(t, once, forwards), want},
		"and back":      {migrated(t, once, renaming(t, "Deposit", "amountMinor", "amountCents")), source},
		"with no match": {migrated(t, original, renaming(t, "Other", "amountCents", "amountMinor")), source},
	} {
		if got, err := os.ReadFile(c.path); err != nil || !bytes.Equal(got, c.want) {
			t.Errorf("migrating %s gives other bytes (%v)", name, err)
		}
	}
	if succeed(t, "cat", original, "--migrations", forwards) != succeed(t, "cat", once) {
		t.Error("migrating in memory gives other lines")
	}
}

const accountModel = `
def init():
    return {"balance": 0, "trail": 0}
def change(state, amount):
    state["balance"] += amount
    state["trail"] = (state["trail"] * 31 + amount) % 1000003  # depends on the order
    return {"balanceCents": state["balance"]}
def Deposit(state, payload):
    return change(state, payload.get("amountMinor") or payload["amountCents"])
def Withdraw(state, payload):
    return change(state, -payload["amountCents"])
def Pay(state, payload):
    state["last"] = payload["merchant"]
`

func TestStateDoesNotDependOnHowItIsStored(t *testing.T) {
	model, source := file(t, "account.star", accountModel), sample.New(sample.Options{Accounts: 40})
	random, dir := rand.New(rand.NewPCG(1, 2)), t.TempDir()
	var all []byte
	for i := range 12 {
		lines, name := source.Lines(random.IntN(1500)), fmt.Sprintf("%s/app.%06d.jsonl%s", dir, i+1, []string{"", ".gz", ".zst"}[i%3])
		if all = append(all, lines...); i%3 > 0 {
			lines = packed(name, lines)
		}
		check(t, os.WriteFile(name, lines, 0o644))
	}
	replay := func(path, kind string, more ...string) string {
		return succeed(t, append([]string{"replay", path, "--model", kind, "--reducer", model}, more...)...)
	}
	whole, set := file(t, "app.jsonl", string(all)), renaming(t, "Deposit", "amountCents", "amountMinor")
	want := replay(whole, "Account", "--check-results")
	for _, cores := range []string{"1", "3", "8"} {
		if t.Setenv("GOMAXPROCS", cores); replay(dir, "Account") != want {
			t.Errorf("segments on %s cores give another state", cores)
		}
	}
	if replay(dir, "Account", "--migrations", set) != want || replay(migrated(t, whole, set), "Account") != want {
		t.Error("a migration gives another state")
	}

	compacted := filepath.Join(t.TempDir(), "out")
	succeed(t, "compact", dir, "--out", compacted, "--schemas", file(t, "schemas.yaml", fmt.Sprintf("Card: {Pay: {shape: %q, coalesce: true}}", sample.PayShape)))
	states := func(path string) (states []string) {
		for line := range strings.Lines(replay(path, "Card")) {
			_, state, _ := strings.Cut(line, `"state"`)
			states = append(states, state)
		}
		return states
	}
	if fmt.Sprint(states(compacted)) != fmt.Sprint(states(dir)) || replay(compacted, "Account") != want || len(succeed(t, "cat", compacted)) > len(all)*3/4 {
		t.Error("compacting changes a final state, or drops too little")
	}
}
