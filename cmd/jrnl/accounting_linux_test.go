package main

import (
	"os/exec"
	"testing"
)

// accountingShell is what the scripts of TestEveryEntryIsAccountedFor have at hand. Their journal is in d.
const accountingShell = `set -eu
# e FROM TO [FIRST_SEQ] [SHIFT] prints entries that are a minute apart, and SHIFT minutes late.
e() {
	for i in $(seq $1 $2); do
		printf '{"seq":%d,"modelType":"M","actionType":"A","payload":"{\\"n\\":%d}","timestampMs":%d}\n' \
			$((${3:-$1} + i - $1)) $i $((1790000000000 + (i + ${4:-0}) * 60000))
	done
}
# rot rotates as logrotate does.
rot() {
	for i in 8 7 6 5 4 3 2 1; do [ ! -e d/app.jsonl.$i ] || mv d/app.jsonl.$i d/app.jsonl.$((i + 1)); done
	mv d/app.jsonl d/app.jsonl.1; : > d/app.jsonl
}
# exits CODE ARG... runs jrnl, and leaves all that it prints in out.
exits() { want=$1; shift; got=0; jrnl "$@" > out 2>&1 || got=$?; cat out; [ $got = $want ]; }
says() { grep -q -e "$1" out; }
# has FROM TO checks the history.
has() { jrnl cat d > all; [ "$(grep -o 'n\\":[0-9]*' all | tr -dc '0-9\n')" = "$(seq $1 $2)" ]; }
mkdir d
set -x
`

var accountingScripts = map[string]string{
	"an empty listed segment keeps its place": `
		e 1 3 > d/app.jsonl; rot; rot; e 4 6 > d/app.jsonl; rot; jrnl seal d
		e 7 9 > d/app.jsonl; rot; rot; e 10 11 > d/app.jsonl
		has 1 11
		jrnl seal d; exits 0 verify d --strict
		exits 0 prune d --keep 3 --yes; says app.jsonl.5; says app.jsonl.4; has 4 11`,
	"empty segments come first and last": `
		: > d/app.jsonl; rot; e 1 3 > d/app.jsonl; rot; rot; jrnl seal d
		rot; e 4 6 > d/app.jsonl; rot; rot
		exits 0 prune d --keep 0 --yes; says app.jsonl.6; says app.jsonl.4; has 4 6`,
	"an empty segment does not show which way a counter runs": `
		: > d/app.2.jsonl; e 1 3 > d/app.1.jsonl; : > d/app.jsonl; jrnl seal d
		mv d/app.2.jsonl d/app.3.jsonl; mv d/app.1.jsonl d/app.2.jsonl; e 4 6 > d/app.1.jsonl
		shift_up() { for i in $*; do mv d/app.$i.jsonl d/app.$((i + 1)).jsonl; done; }
		has 1 6; jrnl seal d; shift_up 3 2 1; : > d/app.1.jsonl; jrnl seal d
		shift_up 4 3 2 1; e 7 9 > d/app.1.jsonl; has 1 9; jrnl seal d; exits 0 verify d --strict`,
	"a pruned empty segment is not put back": `
		: > d/app.jsonl; rot; e 1 3 > d/app.jsonl; rot; jrnl seal d; jrnl prune d --keep 1 --yes
		e 4 6 > d/app.jsonl; rot; rot; e 7 9 > d/app.jsonl
		has 1 9
		exits 0 seal d; says 'sealed d/app.jsonl.1 \|sealed d/app.jsonl.1$'; exits 0 verify d --strict`,
	"a file that is corrupt in the middle is no copy": `
		e 1 9 > d/app.000001.jsonl; e 28 30 > d/app.jsonl
		{ e 1 9 | gzip; e 10 18 | gzip | tr '\037' x; e 19 27 | gzip; } > d/app.000001.jsonl.gz
		exits 1 replay d --model M
		exits 1 seal d; jrnl prune d --keep 0 --yes; test -e d/app.000001.jsonl.gz`,
	"prune names each copy that it deletes": `
		e 1 9 > d/app.jsonl; jrnl rotate d; gzip -k d/app.000001.jsonl
		exits 0 prune d --keep 0 --dry-run; says 'would delete d/app.000001.jsonl.gz'
		exits 0 prune d --keep 0 --yes; says 'deleted d/app.000001.jsonl.gz'`,
	"rotating settles no doubt": `
		e 1 10 > d/web.jsonl; e 101 110 1 -100 > d/web-2.jsonl
		jrnl rotate d; exits 1 replay d --model M
		e 11 20 > d/web.jsonl; jrnl rotate d; e 21 30 > d/web.jsonl; jrnl rotate d
		exits 1 replay d --model M; says 'seal --apart'
		jrnl prune d --keep 0 --yes; exits 1 replay d --model M
		exits 0 seal d --apart; says 'separated d/web-2.jsonl'
		jrnl prune d/web.jsonl --keep 0 --yes; test -e d/web-2.jsonl`,
	"a stray time in a listed segment raises no doubt": `
		{ e 1 3; e 4 4 4 9000; e 5 7; } > d/app.jsonl; rot; jrnl seal d
		e 8 40 1 > d/app.jsonl; rot; exits 0 replay d --model M; has 1 40`,
	"a sustained overlap is in doubt": `
		e 1 100 > d/web-01.jsonl; e 201 300 1 -140 > d/web-02.jsonl
		exits 1 replay d --model M
		exits 0 seal d --apart --yes; test -e d/web-02.manifest.json; test ! -e d/web.manifest.json`,
	"apart never merges": `
		e 1 9 > d/web-01.jsonl; e 10 19 1 > d/web-02.jsonl
		exits 2 seal d --apart --yes; test ! -e d/web.manifest.json`,
	"NULs do not hide an unknown file": `
		e 1 3 > d/app.jsonl; head -c 200000 /dev/zero > d/app.lock; exits 0 verify d --strict
		{ cat d/app.lock; e 4 6; } > d/app.jsonl.old
		exits 1 replay d --model M; says app.jsonl.old`,
	"UTF-16 does not hide an unknown file": `
		e 1 3 > d/app.jsonl; e 4 6 | sed 's/./&@/g' | tr @ '\000' > d/app.jsonl.old
		exits 1 replay d --model M; says app.jsonl.old`,
	"a hole in a day's counter is a gap": `
		e 1 3 > d/app-2026-09-01.1.jsonl; e 7 9 1 > d/app-2026-09-01.3.jsonl; : > d/app.jsonl
		exits 1 replay d --model M; says 'skips 1'`,
	"files that were joined do not count twice": `
		e 1 3 > d/app.jsonl.2; e 4 6 > d/app.jsonl.1; e 7 9 > d/app.jsonl
		cat d/app.jsonl.2 d/app.jsonl.1 > d/app-2026-09.jsonl
		exits 1 cat d; says 'entries in common'`,
	"files that overlap do not count twice": `
		e 1 6 > d/app.jsonl.1; e 5 9 > d/app.jsonl
		exits 1 replay d --model M; says 'entries in common'
		exits 1 seal d; exits 1 stats d; exits 1 rotate d
		e 7 9 > d/app.jsonl; has 1 9`,
	"an edited first line is a change": `
		e 1 3 > d/app.jsonl; rot; jrnl seal d; e 4 6 > d/app.jsonl; rot; sed -i '1s/"A"/"B"/' d/app.jsonl.2
		exits 1 verify d --json; says '"segment-changed":1'; says segment-missing && exit 1
		exits 1 seal d`,
	"expired segments are told apart, and pruned": `
		for n in 1 4 7; do e $n $((n + 2)) > d/app.jsonl; rot; rm -f d/app.jsonl.2; jrnl seal d || :; done
		exits 1 verify d; says 'segment 1 is gone'; says 'segment 2 is gone'; says 'jrnl prune --keep 1 '
		jrnl prune --keep 1 d --yes; exits 0 verify d; has 7 9`,
	"what was set aside is not another journal": `
		e 1 3 | gzip > d/app-june.jsonl.gz; e 4 6 1 > d/app.jsonl
		exits 1 replay d/app.jsonl --model M; says app-june
		exits 0 replay d/app-june.jsonl.gz --model M`,
	"shifted files that start alike are told apart": `
		for n in 1 2 3 4; do { echo '{"actionType":"Start"}'; e $n $n; } > d/app.jsonl; rot; done
		jrnl seal d; e 5 5 > d/app.jsonl; rot; has 1 5; jrnl prune d --keep 2 --yes; has 3 5`,
}

func TestEveryEntryIsAccountedFor(t *testing.T) {
	for name, script := range accountingScripts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command("sh", "-c", accountingShell+script)
			cmd.Dir = t.TempDir()
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("%v:\n%s", err, out[max(0, len(out)-1500):])
			}
		})
	}
}
