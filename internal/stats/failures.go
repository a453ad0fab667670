package stats

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"

	"jrnl/pkg/logentry"
)

// A Failure counts the failed entries that have one error.
type Failure struct {
	Error   string `json:"error"`
	Entries int64  `json:"entries"`
	Exact   bool   `json:"exact"` // or else there may be more
}

const (
	maxErrors     = 8192
	maxErrorBytes = 400 // errors that are alike this far count as one
)

// failures finds the commonest errors in bounded memory, as the Space-Saving algorithm
// does. When the table is full, it forgets the rarer half. An error that is in more than
// 2 of every maxErrors failures is always there at the end.
type failures struct {
	counts    map[string]*errorCount
	forgotten int64 // no error outside the table has been seen more often
	text      []byte
}

// An errorCount says that an error occurred from seen to seen+missed times.
type errorCount struct{ seen, missed int64 }

// add counts an error n times. Past maxErrors, the result depends on the order of the calls.
func (f *failures) add(text logentry.Text, n int64) {
	f.text = text.AppendValue(f.text[:0])
	if len(f.text) > maxErrorBytes {
		end := maxErrorBytes
		for end > 0 && !utf8.RuneStart(f.text[end]) {
			end--
		}
		f.text = append(f.text[:end], "…"...)
	}
	if count := f.counts[string(f.text)]; count != nil {
		count.seen += n
		return
	}
	if f.counts == nil {
		f.counts = map[string]*errorCount{}
	} else if len(f.counts) == maxErrors {
		f.forgetRare()
	}
	f.counts[string(f.text)] = &errorCount{n, f.forgotten}
}

func (f *failures) forgetRare() {
	bounds := make([]int64, 0, len(f.counts))
	for _, c := range f.counts {
		bounds = append(bounds, c.seen+c.missed)
	}
	slices.Sort(bounds)
	f.forgotten = bounds[len(bounds)/2]
	maps.DeleteFunc(f.counts, func(_ string, c *errorCount) bool { return c.seen+c.missed <= f.forgotten })
}

// top returns the n commonest errors. Ties go by their text.
func (f *failures) top(n int) []Failure {
	all := make([]Failure, 0, len(f.counts))
	for text, c := range f.counts {
		all = append(all, Failure{text, c.seen, c.missed == 0})
	}
	slices.SortFunc(all, func(a, b Failure) int {
		return cmp.Or(cmp.Compare(b.Entries, a.Entries), cmp.Compare(a.Error, b.Error))
	})
	return all[:min(n, len(all))]
}
