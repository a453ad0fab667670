package main

import (
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"jrnl/internal/verify"
	"jrnl/pkg/journal"
	"jrnl/pkg/logentry"
)

// A trouble is a shell script that breaks the journal in ".", which has two listed
// segments and an active file. e FROM TO prints entries.
type trouble struct {
	code   logentry.Code
	script string
	flags  string // for verify
	// isCured is set if the hint has a command, after which the finding must be gone.
	isCured bool
}

const (
	hintShell = `e() { for i in $(seq $1 $2); do printf '{"seq":%d,"modelType":"M","actionType":"A","payload":"{\\"n\\":%d}",` +
		`"timestampMs":%d}\n' $i $i $((1790000000000 + i * 60000 + ${3:-0})); done; }; `
	hintJournal = `e 1 3 > app.jsonl; jrnl rotate; e 4 6 > app.jsonl; jrnl rotate; e 7 9 > app.jsonl; `
	hintCatalog = `echo 'M: {A: "(n:i8)"}' > ../c.yaml; `
)

var troubles = map[string]trouble{
	"torn tail":           {code: "torn-tail", script: `printf '{"seq":10,' >> app.jsonl`, isCured: true},
	"split record":        {code: "torn-tail", script: `e 10 11 > x; head -c 30 x >> app.jsonl; mv app.jsonl app.jsonl.1; tail -c +31 x > app.jsonl; rm x`, isCured: true},
	"unterminated":        {code: "unterminated-record", script: `e 10 10 | tr -d '\n' >> app.jsonl`, isCured: true},
	"bad last line":       {code: "malformed-line", script: `echo oops >> app.jsonl`, isCured: true},
	"bad line":            {code: "malformed-line", script: `echo oops >> app.jsonl; e 10 10 >> app.jsonl`, isCured: true},
	"array":               {code: "malformed-line", script: `(echo '['; e 7 9; echo ']') > app.jsonl`},
	"merged":              {code: "merged-records", script: `(e 10 11 | tr -d '\n'; echo) >> app.jsonl`, isCured: true},
	"NULs":                {code: "nul-bytes", script: `head -c 99 /dev/zero >> app.jsonl; e 10 11 >> app.jsonl`, isCured: true},
	"newer":               {code: "version-too-new", script: `e 10 10 | sed 's/}$/,"v":2}/' >> app.jsonl`},
	"bad field":           {code: "bad-field", script: `(echo '{"actionType":"A","seq":"x"}'; e 10 10) >> app.jsonl`, isCured: true},
	"no entry":            {code: "not-an-entry", script: `(echo '{}'; e 10 10) >> app.jsonl`, isCured: true},
	"another format":      {code: "not-an-entry", script: `printf '{"id":%s}\n' 1 2 > app.jsonl`},
	"blank":               {code: "blank-line", script: `(echo ' '; e 10 10) >> app.jsonl`, isCured: true},
	"BOM":                 {code: "encoding", script: `(printf '\357\273\277'; e 7 9) > app.jsonl`, isCured: true},
	"long line":           {code: "line-too-long", script: `e 10 10 | sed "s/}$/,\"x\":\"$(seq -s. 900)\"}/" >> app.jsonl`, flags: "--max-line 1kB"},
	"cut gzip":            {code: "bad-compression", script: `gzip -c app.jsonl | head -c -4 > app.000003.jsonl.gz; e 10 10 > app.jsonl`, isCured: true},
	"invalid UTF-8":       {code: "invalid-utf8", script: `printf '{"actionType":"\377","payload":"1"}\n' >> app.jsonl`},
	"payload":             {code: "payload-not-json", script: `echo '{"actionType":"A","payload":"{"}' >> app.jsonl`},
	"duplicate key":       {code: "duplicate-idempotency-key", script: `e 10 11 | sed 's/}$/,"idempotencyKey":"k"}/' >> app.jsonl`},
	"seq gap":             {code: "seq-gap", script: `e 12 12 >> app.jsonl`},
	"seq order":           {code: "seq-order", script: `e 11 11 >> app.jsonl; e 10 10 >> app.jsonl`},
	"side by side":        {code: "segment-order", script: `e 10 20 > app.jsonl.2; e 10 20 5 | sed 's/"n\\":/&1/' > app.jsonl.1; : > app.jsonl`, isCured: true},
	"backup":              {code: "segment-repeated", script: `cp app.jsonl app.jsonl.20270102`},
	"edited backup":       {code: "segment-repeated", script: `sed '2s/"A"/"B"/' app.jsonl > app.jsonl.1`},
	"deleted segment":     {code: "segment-missing", script: `rm app.000001.jsonl`, isCured: true},
	"hole":                {code: "segment-missing", script: `mv app.jsonl app.000004.jsonl; touch app.jsonl`, isCured: true},
	"hole in a counter":   {code: "segment-missing", script: `mv app.jsonl app.jsonl.3; e 13 13 > app.jsonl.1; touch app.jsonl`},
	"deleted active file": {code: "segment-missing", script: `rm app.jsonl`, isCured: true},
	"edited segment":      {code: "segment-changed", script: `sed -i '2s/"A"/"B"/' app.000001.jsonl`, isCured: true},
	"altered restore":     {code: "segment-changed", script: `sed '2s/"A"/"B"/' app.000001.jsonl > x; jrnl prune --keep 1 -y; mv x app.000001.jsonl`},
	"stale active file":   {code: "segment-changed", script: `(e 4 5; e 20 21) > app.jsonl`},
	"bad manifest":        {code: "bad-manifest", script: `echo x > app.manifest.json`},
	"renamed with outbox": {code: "bad-manifest", script: `jrnl relay --to ../t/t.jsonl; for f in app.*; do mv $f bank${f#app}; done`, isCured: true},
	"forged index": {
		code: "bad-index", flags: "--deep", isCured: true,
		script: `i=.jrnl/app/index/$(jq -r .segments[0].stored.xxh128 app.manifest.json); a=$(sha256sum <$i | cut -c1-64)
			printf x | dd of=$i bs=1 seek=70 conv=notrunc; sed -i s/$a/$(sha256sum <$i | cut -c1-64)/ app.manifest.json`,
	},
	"unknown file":       {code: "unknown-file", script: `e 10 11 > app.jsonl.old`},
	"deleted while open": {code: "writer-on-deleted-file", script: `exec 3>> app.jsonl; sed -i s/x/y/ app.jsonl; e 10 11 >&3; sleep 60 > /dev/null 2>&1 & echo $! > ../pid`},
	"unlisted":           {code: "segment-unlisted", script: `mv app.jsonl app.jsonl.1; touch app.jsonl`, isCured: true},
	"pruned since":       {code: "segment-pruned", script: `cp app.manifest.json ../m.json; jrnl prune --keep 1 -y`, flags: "--manifest ../m.json"},
	"another stamp":      {code: "schema-mismatch", script: hintCatalog + `e 10 10 | sed 's/}$/,"schema":"2:0000000000000000"}/' >> app.jsonl`, flags: "--schemas ../c.yaml"},
	"another action":     {code: "unknown-action", script: hintCatalog + `e 10 10 | sed 's/"A"/"Z"/' >> app.jsonl`, flags: "--schemas ../c.yaml"},
	"no stamp":           {code: "unstamped", script: hintCatalog, flags: "--schemas ../c.yaml"},
	"failing migration": {
		code: "migration-failed", flags: "--migrations ../m.yaml",
		script: `echo 'migrations: [{action: A, from: unstamped, to: "(n:s)", steps: [map: {path: n, values: {1: one}}]}]' > ../m.yaml`,
	},
}

// commandRE finds the commands in a hint: after a colon or "run", or at its start.
var commandRE = regexp.MustCompile(`(?:^|: |run )((?:jrnl|mkdir|rm) [^;]*?)(?: shows.*| drafts.*)?(?:;|$)`)

func TestEveryHintLeavesTheJournalNoWorse(t *testing.T) {
	covered := map[logentry.Code]bool{}
	for name, tr := range troubles {
		covered[tr.code] = true
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tr.follow(t, filepath.Join(t.TempDir(), "log"))
		})
	}
	for _, code := range verify.Codes() {
		if !covered[code] {
			t.Errorf("no trouble gives %s", code)
		}
	}
}

func (tr trouble) follow(t *testing.T, dir string) {
	sh := func(script string) (string, error) {
		cmd := exec.Command("sh", "-c", hintShell+script)
		cmd.Dir = dir
		out, err := cmd.Output()
		return string(out), err
	}
	check(t, os.Mkdir(dir, 0o755))
	_, err := sh(hintJournal + tr.script)
	t.Cleanup(func() { _, _ = sh("kill $(cat ../pid)") })
	check(t, err)
	// Whole entries count wherever they lie, even those that cat cannot reach.
	inspect := func() (report verify.Report, readable, stored map[int]int) {
		out, _ := sh("jrnl verify --json " + tr.flags)
		check(t, json.Unmarshal([]byte(out), &report))
		lines, _ := sh("jrnl cat --skip-damaged")
		all, _ := sh("gzip -dcf *.jsonl*")
		return report, counts(numbersIn(lines)), counts(numbersIn(all))
	}
	before, wasReadable, wasStored := inspect()
	hint := hintOf(t, before.Findings, tr.code)
	if m := commandRE.FindStringSubmatch(hint); m != nil {
		_, _ = sh(m[1]) // a refusal is no harm
	} else if tr.isCured {
		t.Fatalf("no command in %q", hint)
	}
	after, readable, stored := inspect()
	if after.Errors > before.Errors || tr.isCured && (after.Counts[tr.code] > 0 || after.Errors > 0) {
		t.Errorf("after %q: %v", hint, after.Findings)
	}
	for n := range maps.Keys(wasStored) {
		if stored[n] == 0 || readable[n] < wasReadable[n] || readable[n] > max(1, wasReadable[n]) {
			t.Errorf("after %q, entry %d is stored %d times and read %d times", hint, n, stored[n], readable[n])
		}
	}
	if isRescue := tr.code == journal.WriterOnDeletedFile || strings.Contains(tr.script, "head -c 30"); isRescue && len(readable) != 11 {
		t.Errorf("after %q, the entries are %v", hint, readable)
	}
}

func hintOf(t *testing.T, findings []*journal.Finding, code logentry.Code) string {
	for _, f := range findings {
		if f.Code == code && f.Hint != "" {
			return f.Hint
		}
	}
	t.Fatalf("no %s with a hint in %v", code, findings)
	return ""
}

func counts(numbers []int) map[int]int {
	counts := map[int]int{}
	for _, n := range numbers {
		counts[n]++
	}
	return counts
}
