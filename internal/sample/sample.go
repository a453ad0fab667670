// Package sample makes up journals for tests and benchmarks. The same Options
// always give the same bytes.
package sample

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"

	"jrnl/pkg/logentry"
)

// Options shape a journal. The zero value gives entries of about 400 bytes: 40%
// Deposit, 20% Withdraw and 40% card payments, over 20,000 accounts. One in five
// has non-ASCII text, one in ten an idempotency key, and one in fifty has failed.
type Options struct {
	Seed     uint64
	Accounts int
	KeyEvery int
	Memo     string // in place of the usual ones

	// Restyle, if set, changes each line before it is written.
	Restyle func(line []byte) []byte
}

// The shapes of the actions, and their stamps.
const (
	DepositShape  = "(amountCents:i8,memo:s)"
	WithdrawShape = "(amountCents:i8,atm:?s,memo:s)"
	PayShape      = "(amountCents:i8,contactless:b,memo:s,merchant:(mcc:i4,name:s))"

	depositStamp  = "2:821c7650a597bbdd"
	withdrawStamp = "2:23e55fa322f86a47"
	payStamp      = "2:bb3848ed8c83302d"
)

var memos = []string{
	"rent for the flat on Mill Lane", "salary, October", "refund of order 58213, returned unopened", "transfer to savings",
	"invoice 2026-1187", "weekly shop", "car insurance, second instalment of four", `deposit for the "spring" course`,
	"Überweisung für Büromöbel", "家賃と管理費 十月分",
}

// A Source makes one entry after another.
type Source struct {
	Options
	random   *rand.Rand
	entry    logentry.Entry
	balances []int64
	scratch  []byte
}

// New returns a Source.
func New(opts Options) *Source {
	opts.Accounts, opts.KeyEvery = cmp.Or(opts.Accounts, 20_000), cmp.Or(opts.KeyEvery, 10)
	return &Source{
		Options: opts, random: rand.New(rand.NewPCG(opts.Seed, 1)), balances: make([]int64, opts.Accounts),
		entry: logentry.Entry{V: logentry.Version, TimestampMs: 1_790_000_000_000},
	}
}

func (s *Source) set(text *logentry.Text, format string, args ...any) {
	s.scratch = fmt.Appendf(s.scratch[:0], format, args...)
	*text = logentry.AppendEscaped((*text)[:0], s.scratch)
}

// Append appends the next line, with its newline.
func (s *Source) Append(dst []byte) []byte {
	e, r := &s.entry, s.random
	account, cents := r.IntN(s.Accounts), 1+r.Int64N(int64(100)<<r.IntN(14))
	memo := logentry.Quote(cmp.Or(s.Memo, memos[r.IntN(len(memos))]))
	e.Seq++
	e.TimestampMs += r.Int64N(2000)
	model, action, stamp, change := "Account", "Deposit", depositStamp, cents
	switch kind := r.IntN(5); kind {
	case 0, 1:
		s.set(&e.Payload, `{"amountCents":%d,"memo":"%s"}`, cents, []byte(memo))
	case 2:
		action, stamp, change = "Withdraw", withdrawStamp, -cents
		s.set(&e.Payload, `{"amountCents":%d,"atm":"atm-%d","memo":"%s"}`, cents, r.IntN(300), []byte(memo))
	default:
		model, action, stamp, change = "Card", "Pay", payStamp, 0
		s.set(&e.Payload, `{"amountCents":%d,"contactless":%v,"memo":"%s","merchant":{"mcc":%d,"name":"Shop %d"}}`,
			cents, kind == 3, []byte(memo), 5000+r.IntN(999), r.IntN(5000))
	}
	e.ModelType, e.ActionType, e.Schema = []byte(model), []byte(action), []byte(stamp)
	s.set(&e.EntityKey, "acct-%d", account)
	s.set(&e.Principal, "user-%d@bank.example", account%500)
	e.Outcome, e.Error, e.Result, e.IdempotencyKey = logentry.Succeeded, nil, e.Result[:0], e.IdempotencyKey[:0]
	if r.IntN(50) == 0 {
		e.Outcome, e.Error = logentry.Failed, []byte("the account is frozen")
	} else {
		s.balances[account] += change
		s.set(&e.Result, `{"balanceCents":%d}`, s.balances[account])
	}
	if r.IntN(s.KeyEvery) == 0 {
		s.set(&e.IdempotencyKey, "%016x-%016x", r.Uint64(), r.Uint64())
	}
	from := len(dst)
	if dst = e.Append(dst); s.Restyle != nil {
		dst = append(dst[:from], s.Restyle(bytes.Clone(dst[from:]))...)
	}
	return append(dst, '\n')
}

// Lines returns the next n lines.
func (s *Source) Lines(n int) (lines []byte) {
	for range n {
		lines = s.Append(lines)
	}
	return lines
}

// Write writes lines until they take up size bytes or more.
func (s *Source) Write(w io.Writer, size int64) error {
	buffered := bufio.NewWriterSize(w, 64<<10)
	for line := []byte(nil); size > 0; size -= int64(len(line)) {
		line = s.Append(line[:0])
		if _, err := buffered.Write(line); err != nil {
			return err
		}
	}
	return buffered.Flush()
}

// WriteFile is Write to a new file.
func (s *Source) WriteFile(path string, size int64) error {
	f, err := os.Create(path)
	if err != nil {
		return err
	}
	return errors.Join(s.Write(f, size), f.Close())
}
