//go:build linux

package main

import (
	"strings"

	"jrnl/internal/shell"
)

const columns = `{seq: 'UBIGINT', modelType: 'VARCHAR', entityKey: 'VARCHAR', actionType: 'VARCHAR', payload: 'VARCHAR',
	schema: 'VARCHAR', result: 'VARCHAR', outcome: 'VARCHAR', error: 'VARCHAR', principal: 'VARCHAR', timestampMs: 'BIGINT',
	idempotencyKey: 'VARCHAR', v: 'UINTEGER', causalParentId: 'VARCHAR'}`

func word(program string) string { return shell.Quote(strings.Join(strings.Fields(program), " ")) }

// duckdb returns the command for a query, in which JOURNAL stands for the data set.
// Pairs of strings may follow, to replace in how that is read.
func duckdb(query string, changes ...string) string {
	source := "read_json('*.jsonl*', format = 'newline_delimited', columns = " + columns + ")"
	return "duckdb -jsonlines -c " + word(strings.ReplaceAll(query, "JOURNAL", strings.NewReplacer(changes...).Replace(source)))
}

const (
	verifyQuery = `SELECT count(*), count(*) FILTER (NOT json_valid(payload)), count(DISTINCT nullif(idempotencyKey, '')) FROM JOURNAL`
	entityQuery = `SELECT * FROM JOURNAL WHERE entityKey = 'acct-7'`
	statsQuery  = `SELECT modelType, actionType, count(*), count(*) FILTER (outcome = 'Failed'), min(timestampMs), max(timestampMs) FROM JOURNAL GROUP BY ALL`
	groupsQuery = `SELECT entityKey, count(*), count(*) FILTER (outcome = 'Failed'),
		sum((payload->>'amountCents')::BIGINT) AS total FROM JOURNAL GROUP BY ALL ORDER BY total DESC`

	migrateQuery = `COPY (SELECT * REPLACE (
		if(actionType = 'Deposit', json_merge_patch(payload, json_object('amountMinor', payload->'amountCents', 'amountCents', NULL))::VARCHAR, payload) AS payload,
		if(actionType = 'Deposit', '2:0000000000000000', schema) AS schema) FROM JOURNAL) TO '../out' (FORMAT json)`

	replayCommand = "jrnl replay --model Account --reducer account.star"
	reduce        = `reduce (inputs | select(.modelType == "Account" and .outcome != "Failed")) as $e ({};
		.[$e.entityKey] += ($e.payload | fromjson | .amountCents) * (if $e.actionType == "Deposit" then 1 else -1 end))`
)

const (
	fresh     = "rm -rf ../out; sync"
	unrelayed = "rm -rf ../out .jrnl app.manifest.json; sync"
)

func races() []race {
	againstDuckDB := func(name, data, jrnl, query string) race {
		return race{name: name, data: data, jrnl: jrnl, peerName: "DuckDB", peer: duckdb(query)}
	}
	all := []race{
		againstDuckDB("verify", "usual", "jrnl verify", verifyQuery),
		againstDuckDB("cat --entity", "usual", "jrnl cat --entity acct-7", entityQuery),
		againstDuckDB("stats", "usual", "jrnl stats", statsQuery),
		againstDuckDB("stats --by --sum", "usual", "jrnl stats --by entity --sum payload.amountCents", groupsQuery),
		againstDuckDB("cat --where", "usual", "jrnl cat --where 'payload.amountCents=777'", `SELECT * FROM JOURNAL WHERE payload->>'amountCents' = '777'`),
		againstDuckDB("cat --grep", "usual", "jrnl cat --grep 'Shop 77[0-9]'", `SELECT * FROM JOURNAL WHERE regexp_matches(payload, 'Shop 77[0-9]')`),
		againstDuckDB("cat --expand", "usual", "jrnl cat --expand", `COPY (SELECT * REPLACE (payload::JSON AS payload) FROM JOURNAL) TO '/dev/null' (FORMAT json, USE_TMP_FILE false)`),
		againstDuckDB("cat --format csv", "usual", "jrnl cat --format csv", `COPY (FROM JOURNAL) TO '/dev/null' (FORMAT csv, USE_TMP_FILE false)`),
		{name: "tail -n 10", data: "usual", jrnl: "jrnl tail"},
		{name: "tail -n 10, 1 MB", data: "1 MB", jrnl: "jrnl tail"},
		{
			name: "seal --compress zstd", data: "usual", setup: "rm -rf ../out; mkdir ../out; ln app.jsonl ../out/app.000001.jsonl",
			jrnl: "jrnl seal ../out --compress zstd", peerName: "sha256sum, zstd -T2", peer: "sha256sum app.jsonl && zstd -q -T2 app.jsonl -o ../out/app.zst",
		},
		{name: "append from a pipe", data: "usual", setup: fresh, jrnl: "cat app.jsonl | jrnl append ../out/app.jsonl", perEntry: true},
		{name: "append one entry", data: "usual", setup: "test -e ../copy || (mkdir ../copy; cp app.jsonl ../copy; sync)", jrnl: "jrnl append ../copy/app.jsonl --action A"},
		{name: "append one entry, 1 MB", data: "1 MB", setup: "mkdir -p ../small; cp app.jsonl ../small; sync", jrnl: "jrnl append ../small/app.jsonl --action A"},
		{name: "verify --schemas", data: "usual", jrnl: "jrnl verify --schemas schemas.yaml", peerName: "jrnl verify", peer: "jrnl verify"},
		{name: "fingerprint", data: "usual", jrnl: "jrnl fingerprint", peerName: "jrnl verify", peer: "jrnl verify"},
		{
			name: "migrate", data: "usual", setup: fresh, jrnl: "jrnl migrate app.jsonl --migrations rename.yaml --out ../out",
			peerName: "DuckDB", peer: duckdb(migrateQuery) + " && sync ../out",
		},
		{name: "redact", data: "usual", setup: fresh, jrnl: "jrnl redact --field payload.memo --out ../out"},
		{name: "repair --out", data: "usual", setup: fresh, jrnl: "jrnl repair --out ../out"},
		{name: "replay --reducer", data: "usual", jrnl: replayCommand, peerName: "jaq", peer: "jaq -nc " + word(reduce) + " app.jsonl"},
		{name: "replay, one growing state", data: "usual", jrnl: "jrnl replay --model Account --reducer growing.star"},
		{name: "replay, one growing state, 100 MB", data: "a tenth", jrnl: "jrnl replay --model Account --reducer growing.star"},
		{name: "relay to a file", data: "usual", setup: unrelayed, jrnl: "jrnl relay --to ../out/app.jsonl", perEntry: true},
		{name: "relay --batch 1000", data: "usual", setup: unrelayed, jrnl: "jrnl relay --batch 1000 --to $URL", perEntry: true, serves: true},
		{name: "relay, one at a time", data: "1 MB", setup: unrelayed, jrnl: "jrnl relay --to $URL", peerName: "a bare Go client", peer: "$BENCH -post $URL <app.jsonl", serves: true},
		{name: "relay -f, idle for 5 s (CPU)", data: "1 MB", setup: unrelayed + "; jrnl relay --to ../out/app.jsonl", jrnl: "timeout 5 jrnl relay -f --to ../out/app.jsonl", exit: 124, cpu: true},
		{
			name: "idle: relay -f, 50,000 refused writes", data: "1 MB", exit: 124, cpu: true,
			setup: `rm -rf ../out; mkdir ../out; yes '{"actionType":"A"}' | head -50000 >../out/app.jsonl
				echo 'routes: [{action: A, path: "/{payload.absent}"}]' >../out/routes.yaml
				! jrnl relay ../out --routes ../out/routes.yaml --to http://127.0.0.1:1 2>/dev/null`,
			jrnl: "timeout 30 jrnl relay ../out -f --to http://127.0.0.1:1",
		},
		{
			name: "idle: relay -f, 5,000 segments", data: "5,000 segments", exit: 124, cpu: true,
			setup: "rm -rf ../out; mkdir ../out; cp -al . ../out/log; jrnl relay ../out/log --to ../out/app.jsonl",
			jrnl:  "timeout 30 jrnl relay ../out/log -f --to ../out/app.jsonl",
		},
		{name: "idle: tail -f, 5,000 segments", data: "5,000 segments", jrnl: "timeout 30 jrnl tail -f", exit: 124, cpu: true},
		{name: "verify, 100 MB", data: "a tenth", jrnl: "jrnl verify"},
	}
	all = append(all,
		keptRaces()...)
	const fewFiles, copied = "ulimit -n 256; ", "rm -rf ../out; cp -r . ../out; "
	for _, data := range []string{"500 journals", "5,000 journals"} {
		all = append(all,
			race{name: data + ": rotate", data: data, setup: copied + "sync", jrnl: fewFiles + "jrnl rotate ../out --compress zstd"},
			race{name: data + ": seal", data: data, setup: copied + "jrnl rotate ../out; sync", jrnl: fewFiles + "jrnl seal ../out --compress zstd"},
			race{name: data + ": prune", data: data, setup: copied + "jrnl rotate ../out; sync", jrnl: fewFiles + "jrnl prune ../out --keep 0 -y"})
	}
	for _, data := range []string{"5,000 rows", "50,000 rows"} {
		all = append(all, race{name: data + ": verify --manifest", data: data, jrnl: fewFiles + "jrnl verify --manifest app.manifest.json"})
	}
	for _, command := range []string{"verify --schemas schemas.yaml", "stats", "replay --model Account --reducer account.star"} {
		all = append(all, race{name: "10 entries: " + strings.Fields(command)[0], data: "10 entries", jrnl: "jrnl " + command})
	}
	for _, data := range []string{"3 KB payloads", "1 MB payloads", "all keyed", "non-ASCII", "8 keys", "16 keys", "re-ordered", "CRLF", "5,000 segments", "gzip", "zstd"} {
		all = append(all, againstDuckDB(data+": verify", data, "jrnl verify", verifyQuery))
	}
	return append(all,
		race{name: "gzip: verify, and gzip alone", data: "gzip", jrnl: "jrnl verify", peerName: "gzip -t", peer: "gzip -t app.jsonl.gz"},
		race{name: "zstd: verify, and zstd alone", data: "zstd", jrnl: "jrnl verify", peerName: "zstd -t", peer: "zstd -qt app.jsonl.zst"},
		race{name: "all damaged: verify", data: "all damaged", jrnl: "jrnl verify", exit: 1, peerName: "DuckDB", peer: duckdb(verifyQuery, "columns =", "ignore_errors = true, columns =")},
		race{name: "standard input: verify", data: "usual", jrnl: "cat app.jsonl | jrnl verify -", peerName: "DuckDB", peer: "cat app.jsonl | " + duckdb(verifyQuery, "*.jsonl*", "/dev/stdin")},
		againstDuckDB("1M entities: stats", "1M entities", "jrnl stats", `SELECT modelType, entityKey, count(*) AS n FROM JOURNAL GROUP BY ALL ORDER BY n DESC LIMIT 5`),
		race{name: "1M entities: replay", data: "1M entities", jrnl: replayCommand},
		race{name: "5,000 segments: tail", data: "5,000 segments", jrnl: "jrnl tail"},
		race{name: "5,000 segments: seal", data: "5,000 segments", setup: "rm -rf ../out; cp -al . ../out", jrnl: "jrnl seal ../out"},
		race{name: "5,000 segments: migrate", data: "5,000 segments", setup: fresh, jrnl: "jrnl migrate --migrations rename.yaml --out ../out"},
		race{name: "5,000 segments: compact", data: "5,000 segments", setup: fresh, jrnl: "jrnl compact --schemas coalesce.yaml --out ../out"},
	)
}
