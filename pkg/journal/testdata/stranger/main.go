// This program is built in a module of its own, so it can use only what the library exports.
package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
	"jrnl/pkg/migrate"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, dir := context.Background(), os.Args[1]
	view := must(journal.Open(ctx, dir, journal.Options{}))
	gate := migrate.Gate{Set: must(migrate.Load(os.Args[2]))}
	var read, migrated int
	var cursor journal.Cursor
	for line, err := range view.Entries(ctx, journal.Query{}) {
		must(line, err)
		copied := bytes.Clone(line.Text)
		text := must(gate.AppendLine(nil, gate.Route(&line.Entry), copied, &line.Entry))
		must(0, new(logentry.Decoder).Decode(text, new(logentry.Entry)))
		if read, cursor = read+1, line.Cursor(); !bytes.Equal(text, copied) {
			migrated++
		}
	}
	fmt.Println(read, "read,", migrated, "migrated")

	go func() {
		w := must(journal.OpenWriter(ctx, view.Active, journal.WriterOptions{AssumeIdle: true}))
		must(0, errors.Join(w.Append(logentry.Entry{ActionType: logentry.Quote("Close")}), w.Close()))
	}()
	for line, err := range view.Follow(ctx, journal.Query{}, cursor) {
		fmt.Println("followed", must(line, err).ActionType)
		break
	}
}
