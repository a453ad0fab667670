package segment_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

// A printer prints the action of each entry, in file order.
type printer struct{ actions []string }

func (p *printer) Process(b *segment.Block) {
	for p.actions = p.actions[:0]; b.Next(); {
		if b.Line.Damage != nil {
			p.actions = append(p.actions, string(b.Line.Damage.Code))
		} else {
			p.actions = append(p.actions, b.Line.ActionType.String())
		}
	}
}

func (p *printer) Commit(*segment.Block) error {
	for _, action := range p.actions {
		fmt.Println(action)
	}
	return nil
}

func ExampleScan() {
	file := segment.NewStream("example", strings.NewReader(`{"actionType":"Open"}`+"\n"+`{"actionType":"Depo`))
	open := func(int) (segment.Part, error) { return segment.Part{File: file}, nil }
	if err := segment.Scan(1, open, segment.Options{}, func() segment.Worker { return new(printer) }); err != nil {
		log.Fatal(err)
	}
	// Output:
	// Open
	// torn-tail
}

func ExampleWriter() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	w, err := segment.OpenWriter(filepath.Join(dir, "app.jsonl"), segment.WriterOptions{Guard: segment.Guard{AssumeIdle: true}})
	if err != nil {
		log.Fatal(err)
	}
	e := logentry.Entry{ActionType: logentry.Quote("Deposit"), Payload: logentry.Quote(`{"amountCents":500}`), IdempotencyKey: logentry.Quote("k1")}
	fmt.Println(errors.Join(w.Append(e), w.Rotate(filepath.Join(dir, "app-1.jsonl")), w.Append(e)))

	e.IdempotencyKey = logentry.Quote("k2")
	fmt.Println(w.Append(e))
	result, err := w.Flush()
	fmt.Printf("%+v %v\n", result, errors.Join(err, w.Close()))
	// Output:
	// <nil>
	// <nil>
	// {Written:1 Duplicates:1 LastSeq:2} <nil>
}
