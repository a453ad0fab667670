package journal_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

func Example() {
	ctx := context.Background()
	view, err := journal.Open(ctx, "../../testdata/bank", journal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	query := journal.Query{Values: map[logentry.Field][]string{logentry.EntityKey: {"acct-7"}}}
	for line, err := range view.Entries(ctx, query) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(filepath.Base(line.Position.String()), line.ActionType)
		break
	}
	// Output: bank_actions.000001.jsonl.zst:5 Open
}

func ExampleScan() {
	ctx := context.Background()
	view, err := journal.Open(ctx, "../../testdata/bank", journal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	// This runs on all cores.
	countFailed := func(b *journal.Block) (failed int) {
		for b.Next() {
			if b.Line.Outcome == logentry.Failed {
				failed++
			}
		}
		return failed
	}
	newWorker := func() func(*journal.Block) int { return countFailed }
	total := 0
	for failed, err := range journal.Scan(ctx, view.Plan(journal.Query{}), newWorker) {
		if err != nil {
			log.Fatal(err)
		}
		total += failed
	}
	fmt.Println(total, "failed")
	// Output: 20 failed
}

func ExampleView_Follow() {
	ctx := context.Background()
	view, err := journal.Open(ctx, "../../testdata/bank", journal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var cursor journal.Cursor // or one from journal.ReadCursor
	for range 2 {
		for line, err := range view.Follow(ctx, journal.Query{}, cursor) {
			if err != nil {
				log.Fatal(err)
			}
			fmt.Println("seq", line.Seq)
			cursor = line.Cursor() // cursor.Save keeps it for the next run
			break
		}
	}
	// Output:
	// seq 1
	// seq 2
}

func ExampleWriter() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	// Only Linux and Windows tell whether another process is writing a file.
	w, err := journal.OpenWriter(context.Background(), filepath.Join(dir, "app.jsonl"), journal.WriterOptions{AssumeIdle: true})
	if err != nil {
		log.Fatal(err)
	}
	deposit := logentry.Entry{
		ActionType:     logentry.Quote("Deposit"),
		Payload:        logentry.Quote(`{"amountCents":500}`),
		IdempotencyKey: logentry.Quote("k1"),
	}
	err = errors.Join(w.Append(deposit), w.Append(deposit))
	result, flushErr := w.Flush()
	fmt.Printf("%+v %v\n", result, errors.Join(err, flushErr, w.Close()))
	// Output: {Written:1 Duplicates:1 LastSeq:1} <nil>
}

func ExampleFinding() {
	ctx := context.Background()
	view, err := journal.Open(ctx, "../../testdata/damaged/merged-records.jsonl", journal.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, err := range view.Entries(ctx, journal.Query{}) {
		if finding, ok := errors.AsType[*journal.Finding](err); ok {
			fmt.Println(finding.Code, "in line", finding.Line)
		}
	}
	// Output: merged-records in line 2
}
