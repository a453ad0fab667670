//go:build linux

package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"jrnl/internal/sample"
)

// A dataSet is a directory with one journal.
type dataSet struct {
	sample.Options
	size int64 // if it is not the usual one
}

var dataSets = map[string]dataSet{
	"usual": {},
	"1MB":   {size: 1e6},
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
}

// makeData makes a data set, unless an earlier run has.
func makeData(name, dir string, size int64) error {
	if _, err := os.Stat(dir); err == nil {
		return nil
	}
	set, temp := dataSets[name], dir+".tmp"
	if set.size != 0 {
		size = set.size
	}
	if err := errors.Join(os.RemoveAll(temp), os.MkdirAll(temp, 0o755)); err != nil {
		return err
	}
	if err := sample.New(set.Options).WriteFile(filepath.Join(temp, "app.jsonl"), size); err != nil {
		return err
	}
	for name, text := range rules {
		if err := os.WriteFile(filepath.Join(temp, name), []byte(text), 0o644); err != nil {
			return err
		}
	}
	return os.Rename(temp, dir)
}
