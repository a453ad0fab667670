package journal_test

import (
	"path/filepath"
	"testing"

	"jrnl/internal/sample"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

func BenchmarkRead(b *testing.B) {
	for name, size := range map[string]int64{"10 entries": 3900, "200 MB": 200e6} {
		path := filepath.Join(b.TempDir(), "app.jsonl")
		check(b, sample.New(sample.Options{}).WriteFile(path, size))
		b.Run("Scan, "+name, func(b *testing.B) {
			newWorker := func() func(*journal.Block) bool { return (*journal.Block).Next }
			for b.SetBytes(size); b.Loop(); {
				for _, err := range journal.Scan(ctx, open(b, path).Plan(journal.Query{}), newWorker) {
					check(b, err)
				}
			}
		})
		b.Run("Entries, "+name, func(b *testing.B) {
			for b.SetBytes(size); b.Loop(); {
				for _, err := range open(b, path).Entries(ctx, journal.Query{}) {
					if err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}

func BenchmarkWriter(b *testing.B) {
	for name, entries := range map[string]int{"1 entry a flush": 1, "1000 entries a flush": 1000} {
		b.Run(name, func(b *testing.B) {
			var e logentry.Entry
			w, err := journal.OpenWriter(ctx, filepath.Join(b.TempDir(), "app.jsonl"), journal.WriterOptions{AssumeIdle: true})
			check(b, err, new(logentry.Decoder).Decode(sample.New(sample.Options{}).Lines(1), &e))
			for e.IdempotencyKey = nil; b.Loop(); {
				for range entries {
					if err := w.Append(e); err != nil {
						b.Fatal(err)
					}
				}
				_, err := w.Flush()
				check(b, err)
			}
			check(b, w.Close())
		})
	}
}
