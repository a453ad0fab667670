package main

import "strings"

// keptRaces are run on a journal as it is kept: sealed, compressed and indexed. DuckDB reads
// the same files, and then a copy of them in Parquet.
func keptRaces() (all []race) {
	const tenMinutes = "timestampMs BETWEEN 1790000600000 AND 1790001200000"
	for _, job := range []struct{ name, jrnl, query string }{
		{"cat --entity", "cat --entity acct-7", entityQuery},
		{"cat --idempotency-key", "cat --idempotency-key $KEY", "SELECT * FROM JOURNAL WHERE idempotencyKey = getenv('KEY')"},
		{"ten minutes", "cat --since 1790000600000 --until 1790001200000", "SELECT * FROM JOURNAL WHERE " + tenMinutes},
		{"stats", "stats", statsQuery},
		{"verify", "verify", verifyQuery},
		{"verify --deep", "verify --deep", verifyQuery},
		{"cat --where", "cat --where payload.amountCents=777", `SELECT * FROM JOURNAL WHERE payload->>'amountCents' = '777'`},
		{"stats --by --sum", "stats --by entity --sum payload.amountCents", groupsQuery},
	} {
		const withKey = "read -r KEY <key; export KEY; "
		all = append(all, race{
			name: "kept: " + job.name, data: "kept", jrnl: withKey + "jrnl " + job.jrnl,
			peerName: "DuckDB", peer: withKey + duckdb(job.query),
			parquet: withKey + duckdb(strings.ReplaceAll(job.query, "JOURNAL", "'copy.parquet'")),
		})
	}
	return append(all, race{name: "kept: a key alone", data: "kept", jrnl: "read -r KEY <key; jrnl cat --idempotency-key $KEY"})
}

// keeping finishes the data set.
func keeping() string {
	const aKey = `grep -m1 -o '"idempotencyKey":"[^"]\+"' app.000020.jsonl | cut -d'"' -f4 >key`
	return aKey + " && jrnl seal --compress zstd && jrnl rotate --compress zstd && " + duckdb("COPY (FROM JOURNAL) TO 'copy.parquet' (COMPRESSION zstd)")
}
