//go:build linux

package main

import (
	"strings"

	"jrnl/internal/fault"
)

const columns = `{seq: 'UBIGINT', modelType: 'VARCHAR', entityKey: 'VARCHAR', actionType: 'VARCHAR', payload: 'VARCHAR',
	schema: 'VARCHAR', result: 'VARCHAR', outcome: 'VARCHAR', error: 'VARCHAR', principal: 'VARCHAR', timestampMs: 'BIGINT',
	idempotencyKey: 'VARCHAR', v: 'UINTEGER', causalParentId: 'VARCHAR'}`

// duckdb returns the command for a query, in which JOURNAL stands for the data set.
func duckdb(query string) string {
	source := "read_json('*.jsonl*', format = 'newline_delimited', columns = " + columns + ")"
	return "duckdb -jsonlines -c " + fault.Word(strings.ReplaceAll(query, "JOURNAL", source))
}

const (
	verifyQuery = `SELECT count(*), count(*) FILTER (NOT json_valid(payload)), count(DISTINCT nullif(idempotencyKey, '')) FROM JOURNAL`
	entityQuery = `SELECT * FROM JOURNAL WHERE entityKey = 'acct-7'`
	statsQuery  = `SELECT modelType, actionType, count(*), count(*) FILTER (outcome = 'Failed'), min(timestampMs), max(timestampMs) FROM JOURNAL GROUP BY ALL`

	migrateQuery = `COPY (SELECT * REPLACE (
		if(actionType = 'Deposit', json_merge_patch(payload, json_object('amountMinor', payload->'amountCents', 'amountCents', NULL))::VARCHAR, payload) AS payload,
		if(actionType = 'Deposit', '2:0000000000000000', schema) AS schema) FROM JOURNAL) TO '../out' (FORMAT json)`

	replayCommand = "jrnl replay --model Account --reducer account.star"
	reduce        = `reduce (inputs | select(.modelType == "Account" and .outcome != "Failed")) as $e ({};
		.[$e.entityKey] += ($e.payload | fromjson | .amountCents) * (if $e.actionType == "Deposit" then 1 else -1 end))`
)

func races() []race {
	return []race{
		{name: "verify", data: "usual", jrnl: "jrnl verify", peerName: "DuckDB", peer: duckdb(verifyQuery)},
		{name: "cat --entity", data: "usual", jrnl: "jrnl cat --entity acct-7", peerName: "DuckDB", peer: duckdb(entityQuery)},
		{name: "stats", data: "usual", jrnl: "jrnl stats", peerName: "DuckDB", peer: duckdb(statsQuery)},
		{name: "tail -n 10", data: "usual", jrnl: "jrnl tail"},
		{name: "tail -n 10, 1 MB", data: "1MB", jrnl: "jrnl tail"},
		{
			name: "seal --compress zstd", data: "usual", setup: "rm -rf ../out; mkdir ../out; ln app.jsonl ../out/app.000001.jsonl",
			jrnl: "jrnl seal ../out --compress zstd", peerName: "sha256sum, zstd -T2", peer: "sha256sum app.jsonl && zstd -q -T2 app.jsonl -o ../out/app.zst",
		},
		{name: "append from a pipe", data: "usual", setup: "rm -rf ../out; sync", jrnl: "cat app.jsonl | jrnl append ../out/app.jsonl", perEntry: true},
		{name: "append one entry", data: "usual", setup: "test -e ../copy || (mkdir ../copy; cp app.jsonl ../copy; sync)", jrnl: "jrnl append ../copy/app.jsonl --action A"},
		{name: "append one entry, 1 MB", data: "1MB", setup: "mkdir -p ../small; cp app.jsonl ../small; sync", jrnl: "jrnl append ../small/app.jsonl --action A"},
		{name: "verify --schemas", data: "usual", jrnl: "jrnl verify --schemas schemas.yaml", peerName: "jrnl verify", peer: "jrnl verify"},
		{name: "fingerprint", data: "usual", jrnl: "jrnl fingerprint", peerName: "jrnl verify", peer: "jrnl verify"},
		{
			name: "migrate", data: "usual", setup: "rm -rf ../out; sync", jrnl: "jrnl migrate app.jsonl --migrations rename.yaml --out ../out",
			peerName: "DuckDB", peer: duckdb(migrateQuery) + " && sync ../out",
		},
		{name: "replay --reducer", data: "usual", jrnl: replayCommand, peerName: "jaq", peer: "jaq -nc " + fault.Word(reduce) + " app.jsonl"},
	}
}
