package journal

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
)

func TestMerge(t *testing.T) {
	// Each source is a list of runs. A nil run stands for an error.
	for name, c := range map[string]struct {
		sources [][]timesRun
		want    string
	}{
		"across runs":       {[][]timesRun{{{1, 4}, {}, {5}}, {{2}, {3, 6}}}, "a1 b2 b3 a4 a5 b6"},
		"three":             {[][]timesRun{{{1, 3, 9}}, {{5}}, {{2, 4}}}, "a1 c2 a3 c4 b5 a9"},
		"ties":              {[][]timesRun{{{2, 2}}, {{1, 2}}}, "b1 a2 a2 b2"},
		"a clock goes back": {[][]timesRun{{{5, 1, 7}}, {{3, 6}}}, "b3 a5 a1 b6 a7"},
		"empty sources":     {[][]timesRun{{}, {{}}, {{1}}}, "c1"},
		"an error ends it":  {[][]timesRun{{{2}, nil}, {{1, 3}}}, "b1 a2 damage"},
		"an error at once":  {[][]timesRun{{{1}}, {nil}}, "damage"},
	} {
		var sources []iter.Seq2[timesRun, error]
		for _, runs := range c.sources {
			sources = append(sources, func(yield func(timesRun, error) bool) {
				for _, run := range runs {
					var err error
					if run == nil {
						err = errors.New("damage")
					}
					if !yield(run, err) {
						return
					}
				}
			})
		}
		var got []string
		for part, err := range Merge(sources) {
			if err != nil {
				got = append(got, err.Error())
			}
			for _, ms := range part.Run[part.From:part.To] {
				got = append(got, fmt.Sprintf("%c%d", 'a'+part.Source, ms))
			}
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %v, want %s", name, got, c.want)
		}
	}
}
