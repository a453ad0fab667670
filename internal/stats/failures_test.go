package stats

import (
	"fmt"
	"strings"
	"testing"

	"jrnl/pkg/logentry"
)

func TestCommonErrorsSurviveManyRareOnes(t *testing.T) {
	var f failures
	f.add(logentry.Quote("early"), 5000)
	f.add(logentry.Quote("late"), 1)
	const rare = 10 * maxErrors
	for i := range rare {
		f.add(logentry.Quote(fmt.Sprint("order ", i)), 1)
		if i >= rare-1000 {
			f.add(logentry.Quote("late"), 1)
		}
		if len(f.counts) > maxErrors {
			t.Fatalf("%d errors are held", len(f.counts))
		}
	}
	if got := fmt.Sprint(f.top(2)); got != "[{early 5000 true} {late 1000 false}]" {
		t.Error(got)
	}
}

func TestLongErrorsAreCutBetweenCharacters(t *testing.T) {
	var f failures
	f.add(logentry.Quote(strings.Repeat("€", 500)), 1)
	if got := f.top(1)[0].Error; got != strings.Repeat("€", maxErrorBytes/3)+"…" {
		t.Error(got)
	}
}
