package index

import (
	"bytes"
	"fmt"
	"math"
	"testing"

	"github.com/zeebo/xxh3"

	"jrnl/pkg/logentry"
	"jrnl/pkg/segment"
)

type file struct{ *bytes.Reader }

func (file) Binding() string { return "test" }

// build indexes that many blocks, each of one line and one extent.
func build(t testing.TB, blocks int) []byte {
	var out bytes.Buffer
	var w Writer
	w.Reset(&out)
	for i := range blocks {
		const format = `{"seq":%d,"actionType":"A","entityKey":"e%d","payload":"1","timestampMs":%d,"idempotencyKey":"k%[1]d"}` + "\n"
		b, s := &segment.Block{Data: fmt.Appendf(nil, format, i+1, i%1000, 1000*(i+1))}, new(Survey)
		for b.Next() {
			s.Add(b, b.Flaws())
		}
		w.Add(b, s, []segment.Piece{{Size: len(b.Data), Stored: b.Data}})
	}
	if _, err := w.Finish("test"); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

// ask returns all that an index says.
func ask(data []byte) (answer string, _ error) {
	x, err := Open(file{bytes.NewReader(data)})
	if err != nil {
		return "", err
	}
	term, _ := TermOf(logentry.EntityKey, []byte("e2"))
	picks, _, err := x.Find(Query{math.MinInt64, math.MaxInt64, [][]Term{{term}}})
	for _, p := range picks {
		answer += fmt.Sprint(p.LinesBefore, " ")
	}
	keys, keysErr := x.Keys()
	var counts [tableCount + 1]int64
	for which := range tableCount {
		rows, rowsErr := x.Rows(which)
		rows.Each(func(_ int32, _ []byte, n int64) { counts[which] += n })
		rows.Kinds(func(*Kind, int64) {})
		if rowsErr != nil {
			return "", rowsErr
		}
	}
	secondsErr := x.Seconds(60, func(_, n, _ int64) { counts[tableCount] += n })
	if err != nil || keysErr != nil || secondsErr != nil {
		return "", ErrUnusable
	}
	return answer + fmt.Sprint(len(keys), counts, x.IsClean), nil
}

func TestAnIndexOfSeveralParts(t *testing.T) {
	if got, err := ask(build(t, 2500)); got != "2 1002 2002 2500 [2500 2500 2500 2500] true" {
		t.Error(got, err)
	}
}

func TestNoFlippedBitOrCutChangesAnAnswer(t *testing.T) {
	data := build(t, 4)
	want, _ := ask(data)
	for i := range 8 * len(data) {
		flipped := bytes.Clone(data)
		flipped[i/8] ^= 1 << (i % 8)
		for _, damaged := range [][]byte{flipped, data[:i/8]} {
			if got, err := ask(damaged); err == nil && got != want {
				t.Fatalf("bit %d: %s", i, got)
			}
		}
	}
}

// FuzzReader seals whatever it is given, so that the reader gets past the checksums.
func FuzzReader(f *testing.F) {
	data := build(f, 3)
	end := len(data) - trailerSize
	start := end - int(order.Uint64(data[end:]))
	f.Add(data[:start], data[start:end])
	f.Fuzz(func(t *testing.T, body, footer []byte) {
		forged := order.AppendUint64(append(bytes.Clone(body), footer...), uint64(len(footer)))
		forged = order.AppendUint64(forged, xxh3.HashSeed(footer, xxh3.HashString("test")))
		if _, err := ask(forged); err != nil && err != ErrUnusable { //nolint:errorlint // it is never wrapped
			t.Fatal(err)
		}
		rows := Rows{Entities, [][]byte{body}}
		models := int32(0)
		rows.Each(func(model int32, _ []byte, count int64) {
			if count == 0 {
				models++
			}
			if model < 0 || model >= models {
				t.Fatalf("model %d of %d", model, models)
			}
		})
	})
}
