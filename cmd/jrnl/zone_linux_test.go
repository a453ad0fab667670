package main

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestACollectorKeepsTheMeaningOfTimes(t *testing.T) {
	t.Parallel()
	_, url := startCollector(t, t.TempDir())
	url += "/journals/a"
	// These are at 23:30 on 24 October in Berlin, and an hour later.
	const early = `{"actionType":"Early","timestampMs":1792877400000}` + "\n"
	const late = `{"actionType":"Late","timestampMs":1792881000000}` + "\n"
	if status, _, answer := postBody(url, []byte(early+late)); status != 200 {
		t.Fatal(answer)
	}
	for filter, want := range map[string]string{
		"--since=2026-10-25":       "Late",
		"--until=2026-10-24 23:45": "Early",
		"--where=time=2026-10-25":  "Late",
		"--where=time!=2026-10-25": "Early",
	} {
		got := succeed(t, "tail", "-n", "1", url, "--tz", "Europe/Berlin", filter)
		if !strings.Contains(got, want) {
			t.Errorf("%s gives %q, want %s", filter, got, want)
		}
	}
}

func TestAnOutboxWithAnyDigitsStillOpens(t *testing.T) {
	t.Parallel()
	dir, target := t.TempDir(), filepath.Join(t.TempDir(), "out.jsonl")
	check(t, appendTo(dir+"/app.jsonl", timedLine(1)))
	succeed(t, "relay", dir, "--to", target, "--since", "1790000000000")
	states, err := filepath.Glob(dir + "/.jrnl/app/outbox-*/state.json")
	check(t, err)
	state, err := os.ReadFile(states[0])
	check(t, err, os.WriteFile(states[0], bytes.Replace(state, []byte(`"1790000000000"`), []byte(`"25"`), 1), 0o600))
	check(t, appendTo(dir+"/app.jsonl", timedLine(-1)))
	if got := succeed(t, "relay", dir, "--to", target); !strings.Contains(got, "sent 1 entry") {
		t.Errorf("relay says %s", got)
	}
}
