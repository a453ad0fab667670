package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func timedLine(ms int) []byte {
	return fmt.Appendf(nil, `{"actionType":"A","payload":"%0200d","timestampMs":%d}`+"\n", 0, 1790000000000+ms)
}

func TestMergeOfManyBlocks(t *testing.T) {
	t.Parallel()
	const total = 20000
	dir, files := t.TempDir(), make([][]byte, 3)
	var whole, places []string
	for ms, counts := 0, make([]int, 3); ms < total; ms++ {
		i := ms * ms / 7 % 3
		files[i] = append(files[i], timedLine(ms)...)
		counts[i]++
		whole = append(whole, string(timedLine(ms)))
		places = append(places, fmt.Sprintf(`{"file":"%s/%c.jsonl","line":%d}`+"\n", dir, 'a'+i, counts[i]))
	}
	for i, data := range files {
		check(t, appendTo(fmt.Sprintf("%s/%c.jsonl", dir, 'a'+i), data))
	}
	for command, want := range map[string][]string{
		"cat":                             whole,
		"cat --fields file,line":          places,
		"tail -n 9000":                    whole[total-9000:],
		"tail -n 9000 --fields file,line": places[total-9000:],
	} {
		if succeed(t, append(strings.Fields(command), dir)...) != strings.Join(want, "") {
			t.Errorf("jrnl %s prints something else", command)
		}
	}
}

func TestFollowingSeveralJournals(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	add := func(name string, ms int) { check(t, appendTo(filepath.Join(dir, name+".jsonl"), timedLine(ms))) }
	for ms := range 6 {
		add([]string{"auth", "shop"}[ms%2], ms)
	}
	p := start(t, "jrnl", "tail", "-f", "-n", "3", dir, "--fields", "journal,line")
	var want []byte
	expect := func(name string, line int) {
		want = fmt.Appendf(want, `{"journal":"%s/%s.jsonl","line":%d}`+"\n", dir, name, line)
	}
	expect("shop", 2)
	expect("auth", 3)
	expect("shop", 3)
	p.expect(t, want)

	add("auth", 7) // while the other is quiet
	expect("auth", 4)
	p.expect(t, want)

	add("shop", 8)
	check(t, os.Rename(dir+"/shop.jsonl", dir+"/shop.000001.jsonl"))
	add("shop", 9)
	expect("shop", 4)
	expect("shop", 1)
	p.expect(t, want)
}
