//go:build linux

package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"jrnl/internal/sample"
)

// A dataSet is a directory with one journal.
type dataSet struct {
	sample.Options
	size     int64 // if it is fixed
	divisor  int64 // of the usual size, otherwise
	segments int64
	journals int    // of one segment each
	then     string // a command that finishes it
}

func replacing(pattern, with string) func([]byte) []byte {
	re := regexp.MustCompile(pattern)
	return func(line []byte) []byte { return re.ReplaceAll(line, []byte(with)) }
}

func odd(opts sample.Options) dataSet { return dataSet{Options: opts, divisor: 4} }

var dataSets = map[string]dataSet{
	"usual":      {},
	"a tenth":    {divisor: 10},
	"1 MB":       {size: 1e6},
	"10 entries": {size: 3900},

	"3 KB payloads": odd(sample.Options{Memo: strings.Repeat("lorem ipsum, ", 230)}),
	"1 MB payloads": odd(sample.Options{Memo: strings.Repeat("lorem \"ipsum\"\n", 60_000)}),
	"all keyed":     odd(sample.Options{KeyEvery: 1}),
	"non-ASCII":     odd(sample.Options{Memo: strings.Repeat("家賃と管理費 Büromöbel оплата ", 10)}),
	"1M entities":   {Options: sample.Options{Accounts: 1e6}},
	"8 keys":        odd(sample.Options{Restyle: replacing(`,"(?:schema|outcome|error|idempotencyKey|causalParentId)":"[^"]*"|,"v":1`, "")}),
	"16 keys":       odd(sample.Options{Restyle: replacing(`}$`, `,"originKind":"assistant","originText":"pay the\nrent"}`)}),
	"re-ordered":    odd(sample.Options{Restyle: replacing(`^{(.*),("principal".*)}$`, "{$2,$1}")}),
	"CRLF":          odd(sample.Options{Restyle: func(line []byte) []byte { return append(line, '\r') }}),
	"all damaged":   odd(sample.Options{Restyle: func(line []byte) []byte { return bytes.TrimSuffix(line, []byte(`":""}`)) }}),

	"5,000 segments": {divisor: 4, segments: 5000},
	"kept":           {segments: 30, then: keeping()},
	"500 journals":   {size: 3900, journals: 500},
	"5,000 journals": {size: 3900, journals: 5000},
	"5,000 rows":     {size: 5000, segments: 5000, then: "jrnl seal"},
	"50,000 rows":    {size: 50_000, segments: 50_000, then: "jrnl seal"},
	"gzip":           {divisor: 4, then: "gzip app.jsonl"},
	"zstd":           {divisor: 4, then: "zstd -q --rm app.jsonl"},
}

// rules are the files that stand beside each journal.
var rules = map[string]string{
	"schemas.yaml": fmt.Sprintf("Account: {Deposit: %q, Withdraw: %q}\nCard: {Pay: %q}\n", sample.DepositShape, sample.WithdrawShape, sample.PayShape),
	"rename.yaml": fmt.Sprintf(`migrations: [{action: Deposit, from: %q, to: "(amountMinor:i8,memo:s)", steps: [rename: {from: amountCents, to: amountMinor}]}]`,
		sample.DepositShape),
	"account.star": `
def init():
    return {"balance": 0}

def Deposit(state, payload):
    state["balance"] += payload["amountCents"]

def Withdraw(state, payload):
    state["balance"] -= payload["amountCents"]
`,
	"growing.star": `
def entities(entry):
    return "all"

def Deposit(state, payload, entry):
    state[entry.seq] = payload["amountCents"]

Withdraw = Deposit
`,
	"coalesce.yaml": "Card: {Pay: {coalesce: true}}",
}

// makeData makes a data set, unless an earlier run has.
func makeData(name, dir string, size int64) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	set, temp := dataSets[name], dir+".tmp"
	size = cmp.Or(set.size, size/max(set.divisor, 1)) / max(set.segments, 1)
	if err := errors.Join(os.RemoveAll(temp), os.MkdirAll(temp, 0o755)); err != nil {
		return err
	}
	source := sample.New(set.Options)
	for i := int64(1); i < set.segments; i++ {
		if err := source.WriteFile(filepath.Join(temp, fmt.Sprintf("app.%06d.jsonl", i)), size); err != nil {
			return err
		}
	}
	for i := 1; i < set.journals; i++ {
		if err := source.WriteFile(filepath.Join(temp, fmt.Sprintf("app%d.jsonl", i)), size); err != nil {
			return err
		}
	}
	finish := exec.Command("sh", "-c", set.then+" >/dev/null\nsync")
	finish.Dir = temp
	if err := cmp.Or(source.WriteFile(filepath.Join(temp, "app.jsonl"), size), finish.Run()); err != nil {
		return err
	}
	for name, text := range rules {
		if err := os.WriteFile(filepath.Join(temp, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return os.Rename(temp, dir)
}
