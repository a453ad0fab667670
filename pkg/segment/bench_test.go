package segment_test

import (
	"errors"
	"path/filepath"
	"testing"

	"jrnl/internal/sample"
	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

type decoding struct{}

func (decoding) Commit(*segment.Block) error { return nil }
func (decoding) Process(b *segment.Block) {
	for b.Next() {
	}
}

func BenchmarkScan(b *testing.B) {
	for name, size := range map[string]int64{"10 entries": 3900, "200 MB": 200e6} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "app.jsonl")
			err := sample.New(sample.Options{}).WriteFile(path, size)
			open := func(int) (segment.Part, error) {
				f, err := segment.Open(path)
				return segment.Part{File: f, Close: true}, err
			}
			for b.SetBytes(size); b.Loop(); {
				err = errors.Join(err, segment.Scan(1, open, segment.Options{}, func() segment.Worker { return decoding{} }))
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

func BenchmarkWriter(b *testing.B) {
	for name, entries := range map[string]int{"1 entry a flush": 1, "1000 entries a flush": 1000} {
		b.Run(name, func(b *testing.B) {
			var e logentry.Entry
			w, err := segment.OpenWriter(filepath.Join(b.TempDir(), "app.jsonl"), segment.WriterOptions{Guard: segment.Guard{AssumeIdle: true}})
			if err := errors.Join(err, new(logentry.Decoder).Decode(sample.New(sample.Options{}).Lines(1), &e)); err != nil {
				b.Fatal(err)
			}
			for e.IdempotencyKey = nil; b.Loop(); {
				for range entries {
					err = errors.Join(err, w.Append(e))
				}
				_, flushErr := w.Flush()
				err = errors.Join(err, flushErr)
			}
			if err := errors.Join(err, w.Close()); err != nil {
				b.Fatal(err)
			}
		})
	}
}
