package discover

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

func TestParse(t *testing.T) {
	for file, want := range map[string]Name{
		"app.jsonl":                         {Journal: "app", Style: Active},
		"app2.NDJSON":                       {Journal: "app2", Style: Active},
		"app.jsonl.bz2":                     {Journal: "app", Style: Bare},
		"app.000007.jsonl.zst":              {Journal: "app", Style: Own, Number: 7},
		"web-01.000007.jsonl":               {Journal: "web-01", Style: Own, Number: 7},
		"app.jsonl.12.xz":                   {Journal: "app", Style: Logrotate, Number: 12},
		"web-01.jsonl.0":                    {Journal: "web-01", Style: Logrotate},
		"app.2.jsonl":                       {Journal: "app", Style: Counter, Number: 2},
		"app_10.jsonl.gz":                   {Journal: "app", Style: Counter, Number: 10},
		"web-01.2.jsonl":                    {Journal: "web-01", Style: Counter, Number: 2},
		"app.202610.jsonl":                  {Journal: "app", Style: Date},
		"app-2026.jsonl":                    {Journal: "app", Style: Date},
		"app.jsonl-20261001.1.gz":           {Journal: "app", Style: Date},
		"app-2026-10-01.jsonl.3":            {Journal: "app", Style: Date},
		"app-2026-10-01T09-00-00.000.jsonl": {Journal: "app", Style: Date},
		"web-01-2026-10-01.jsonl":           {Journal: "web-01", Style: Date},
		"web-1__01-10-2026_00-00.jsonl":     {Journal: "web-1", Style: Date},
		"20261001_app.jsonl":                {Journal: "app", Style: Date},
		"app.jsonl.1-2026100112.backup":     {Journal: "app.jsonl.1-2026100112.backup"},
		"app.pid":                           {Journal: "app.pid"},
	} {
		if got := Parse(file); got.Journal != want.Journal || got.Style != want.Style || got.Number != want.Number {
			t.Errorf("%s: got %+v, want %+v", file, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, file := range []string{"app.000007.jsonl.zst", "web-01__01-10-2026.jsonl.1", "1.jsonl", ".jsonl-9"} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		n := Parse(file)
		if n.compare(n) != 0 || n.Style == Own && OwnNumber(n.Journal, OwnName(n.Journal, n.Number)) != n.Number {
			t.Errorf("%q gives %+v", file, n)
		}
		placed := 0
		for _, g := range Groups([]string{file}, nil, map[string]bool{file: true}, nil) {
			if placed += len(g.Sealed); g.HasActive {
				placed++
			}
		}
		if placed != 1 && !strings.HasSuffix(file, ManifestExt) {
			t.Errorf("%q, named outright, is placed %d times", file, placed)
		}
	})
}

func TestGroups(t *testing.T) {
	for files, want := range map[string]string{
		"app.jsonl app.jsonl.1 app.pid apple.gz":           "app: app.jsonl [app.jsonl.1] [app.pid]",
		"app-june.jsonl.gz app.jsonl app.old.jsonl":        "app: app.jsonl [] [app-june.jsonl.gz app.old.jsonl]",
		"app-june.jsonl.gz":                                "app-june: - [app-june.jsonl.gz] []",
		"app.jsonl app.ndjson":                             "app: app.jsonl [] []; app.ndjson: app.ndjson [] []",
		"web-01.jsonl web-02.jsonl":                        "web: - [web-01.jsonl web-02.jsonl] []",
		"web-01.jsonl web-01.jsonl.1":                      "web-01: web-01.jsonl [web-01.jsonl.1] []",
		"web-01.1.jsonl web-01.jsonl":                      "web-01: web-01.jsonl [web-01.1.jsonl] []",
		"app.1.jsonl app.1.jsonl.20270102 app.jsonl":       "app: app.jsonl [app.1.jsonl] [app.1.jsonl.20270102]",
		"app-errors.jsonl app-errors.jsonl.old app.jsonl~": "app-errors: app-errors.jsonl [] [app-errors.jsonl.old]",
	} {
		var got []string
		for _, g := range Groups(strings.Fields(files), nil, nil, nil) {
			var sealed []string
			for _, f := range g.Sealed {
				sealed = append(sealed, f.File)
			}
			if !g.HasActive {
				g.Active = "-"
			}
			got = append(got, fmt.Sprintf("%s: %s %v %v", g.Name, g.Active, sealed, g.Strangers))
		}
		if strings.Join(got, "; ") != want {
			t.Errorf("%s: got %q", files, got)
		}
	}
}

// candidates reads files such as "app.1.jsonl 4-6 40-60", with their seqs, their times and perhaps a rank.
func candidates(t *testing.T, files []string) (sealed []*Candidate, active *Candidate, names map[*Candidate]string) {
	names = map[*Candidate]string{}
	for _, text := range files {
		var file string
		var span Span
		c := &Candidate{Span: func(bool) Span { return span }, Ends: func() Span { return span }}
		n, _ := fmt.Sscanf(text, "%s %d-%d %d-%d #%d", &file, &span.FirstSeq, &span.LastSeq, &span.FirstMs, &span.LastMs, &c.Rank)
		if n < 5 {
			t.Fatal(text)
		}
		if c.Name, names[c] = Parse(file), text; c.IsSealed() {
			sealed = append(sealed, c)
		} else {
			active = c
		}
	}
	return sealed, active, names
}

func TestOrder(t *testing.T) {
	// Each is in its true order.
	for name, files := range map[string][]string{
		"logrotate":                   {"a.jsonl.10 1-3 10-30", "a.jsonl.9 1-3 40-60", "a.jsonl 1-3 70-90"},
		"spdlog":                      {"a.3.jsonl 1-3 10-30", "a.2.jsonl 1-3 40-60", "a.1.jsonl 1-3 70-90"},
		"a counter that rises":        {"a.jsonl.1 1-3 10-30", "a.jsonl.2 1-3 40-60", "a.jsonl 1-3 70-90"},
		"a counter that wraps":        {"a-3.jsonl 1-3 10-30", "a-1.jsonl 1-3 40-60", "a-2.jsonl 1-3 70-90"},
		"no times":                    {"a.2.jsonl 1-3 0-0", "a.1.jsonl 4-6 0-0"},
		"nothing but names":           {"a.jsonl.2 1-0 0-0", "a.jsonl.1 1-0 0-0"},
		"the day first":               {"a__30-09-2026.jsonl 1-0 0-0", "a__01-10-2026.jsonl 1-0 0-0"},
		"seq over a clock step":       {"a-2.jsonl 1-3 70-90", "a-3.jsonl 4-6 10-30", "a-1.jsonl 7-9 40-60"},
		"names over a clock step":     {"a.jsonl.2 1-3 70-90", "a.jsonl.1 1-3 10-30", "a.jsonl 1-3 40-60"},
		"a seq that fits by chance":   {"a.jsonl.2 4-6 10-30", "a.jsonl.1 1-3 40-60", "a.jsonl 1-3 70-90"},
		"one link against a counter":  {"a-1.jsonl 4-6 10-30", "a-2.jsonl 1-3 40-60", "a.jsonl 1-3 70-90"},
		"one link against dates":      {"a-20260901.jsonl 1-5 10-19", "a-20260902.jsonl 1-4 20-29", "a-20260903.jsonl 6-9 30-39"},
		"one link against logrotate":  {"a.jsonl.3 1-5 10-19", "a.jsonl.2 1-4 20-29", "a.jsonl.1 6-9 30-39"},
		"two links against a counter": {"a.2.jsonl 1-3 70-80", "a.1.jsonl 4-6 10-30", "a.jsonl 7-9 90-99"},
		"a lost file":                 {"a.jsonl.3 1-3 10-30", "a.jsonl.1 7-9 70-90"},
		"own numbers over times":      {"a.000001.jsonl 1-3 70-90", "a.000002.jsonl 1-3 10-30"},
		"the manifest over all":       {"a-2.jsonl 0-6 70-90 #1", "a-1.jsonl 0-3 10-30 #2", "a-3.jsonl 1-3 95-99"},
		"an older style, unlisted":    {"a.jsonl.1 1-3 10-30", "a.000001.jsonl 1-3 40-60 #1", "a.jsonl 1-3 70-90"},
		"a newer one, after a step":   {"a.000001.jsonl 1-3 70-90 #1", "a.jsonl.1 4-6 10-30"},
		"three styles, in turn":       {"a.jsonl.2 1-3 10-19", "a-20261001.jsonl 1-3 20-29", "a.jsonl.1 1-3 30-39", "a.000001.jsonl 1-3 40-49"},
	} {
		for _, isReversed := range []bool{false, true} {
			sealed, active, texts := candidates(t, files)
			if isReversed {
				slices.Reverse(sealed)
			}
			for i, c := range Order(sealed, active, false) {
				if texts[c] != files[i] {
					t.Errorf("%s: %s is in place %d", name, texts[c], i+1)
				}
			}
		}
	}
}

func TestSideBySide(t *testing.T) {
	for _, c := range []struct {
		want  string
		files []string
	}{
		{"2 apart", []string{"web-01.jsonl 1-9 10-90", "web-02.jsonl 1-9 11-91"}},
		{"2 in doubt", []string{"web-01.jsonl 1-9 10-90", "web-02.jsonl 1-2 70-80"}},
		{"2 in doubt", []string{"a.jsonl.2 1-9 10-90", "a.jsonl.1 1-9 11-91"}},
		{"1 in doubt", []string{"shop-1.jsonl 1-9 40-50", "shop.jsonl 1-9 10-90"}},
		{"0 in doubt", []string{"a.1.jsonl 1-9 10-90", "a.jsonl 1-2 70-80"}},             // a clock step
		{"0 in doubt", []string{"a-1.jsonl 1-9 10-50", "a-2.jsonl 1-9 45-90"}},           // another
		{"0 in doubt", []string{"a-1.jsonl 1-9 10-90", "a-2.jsonl 10-19 11-91"}},         // a collector
		{"0 in doubt", []string{"a-1.jsonl 1-9 10-90 #1", "a-2.jsonl 1-9 11-91 #2"}},     // listed
		{"0 in doubt", []string{"a.000001.jsonl 1-9 10-90", "a.000002.jsonl 1-9 11-91"}}, // jrnl's own
	} {
		sealed, active, _ := candidates(t, c.files)
		files, isPlain := SideBySide(Order(sealed, active, false), active, sealed[0].Rank > 0)
		if got := fmt.Sprint(len(files), map[bool]string{true: " apart", false: " in doubt"}[isPlain]); got != c.want {
			t.Errorf("%v: got %s, want %s", c.files, got, c.want)
		}
	}
}

func parseAll(files string) (names []Name) {
	for _, file := range strings.Fields(files) {
		names = append(names, Parse(file))
	}
	return names
}

func TestHoles(t *testing.T) {
	for files, want := range map[string][]Hole{
		"a.jsonl.2 a.jsonl.1 a.jsonl.0":                               nil,
		"a.jsonl.4 a.jsonl.1":                                         {{Before: 1, Skipped: 2}},
		"a.3.jsonl a.2.jsonl":                                         {{Before: 2, Skipped: 1}},
		"a-5.jsonl a-6.jsonl a-8.jsonl":                               {{Before: 2, Skipped: 1}},
		"a-20261001.jsonl a-20261009.jsonl":                           nil,
		"a-2026-10-01.1.jsonl a-2026-10-01.3.jsonl":                   {{Before: 1, Skipped: 1}},
		"a-2026-10-01.1.jsonl a-2026-10-02.3.jsonl":                   nil,
		"a-20261001.09.jsonl a-20261001.11.jsonl a-20261001.13.jsonl": nil,
		"a.jsonl.3 a.jsonl.1 | a.jsonl.2.gz":                          nil,
		"a.jsonl.1 a-1.jsonl a-2.jsonl a-3.jsonl":                     nil,
	} {
		history, others, _ := strings.Cut(files, "|")
		if got := Holes(parseAll(history), parseAll(others)); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", files, got, want)
		}
	}
}

func TestSteady(t *testing.T) {
	for files, want := range map[string]bool{
		"a.000001.jsonl": true, "a-20261001.jsonl": true, "a-1.jsonl a-2.jsonl": true,
		"a-1.jsonl": false, "a.2.jsonl a.1.jsonl": false, "a.1.jsonl a.1.jsonl": false, "a.jsonl.1 a.jsonl.2": false,
	} {
		if got := Steady(parseAll(files), func(int) bool { return false }); slices.Contains(got, !want) {
			t.Errorf("%s: got %v", files, got)
		}
	}
}
