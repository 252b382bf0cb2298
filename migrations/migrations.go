// Package migrations embeds the catalog's schema. The same SQL runs on SQLite and Postgres.
package migrations

import "embed"

// Files holds the migrations in goose's format.
//
//go:embed *.sql
var Files embed.FS

// Newest is the number of the last of them. Those that have been released never change.
const Newest = 3

// PostgresOnly is the one file that SQLite passes over.
const PostgresOnly = "00003_continuity.sql"

// Format1View goes before a query on Postgres, and shows the tables of format 1 as today's. It has what a backup and
// the source of a migration read.
const Format1View = `WITH
	stacks AS NOT MATERIALIZED (SELECT *,
		CASE former_name WHEN '' THEN 'null' ELSE '["' || former_name || '"]' END AS former_names FROM stacks),
	filling AS (SELECT *, 'null' AS former_names FROM filling),
	audit_entries AS NOT MATERIALIZED (SELECT *, address AS client_address FROM audit_entries),
	tokens AS (SELECT *, FALSE AS suspended FROM tokens),
	trust_rules AS (SELECT *, FALSE AS suspended FROM trust_rules),
	updates AS NOT MATERIALIZED (SELECT *, 'null' AS crossings FROM updates),
	doubt AS (SELECT '' AS cause, 0 AS as_of, '' AS accepted WHERE FALSE),
	standing_rules AS (SELECT '' AS kind, '' AS pattern, '' AS setting, '' AS created_by, 0 AS created_at WHERE FALSE),
	outcomes AS (SELECT *, '' AS file, CAST(NULL AS BIGINT) AS as_of, '' AS cause,
		CASE WHEN NOT passed THEN 'failed' WHEN action = 'backup.drill' THEN 'unproven' ELSE 'passed' END AS verdict
		FROM outcomes),
	schedules AS (SELECT '' AS name, 0 AS every, 0 AS since, CAST(0 AS BIGINT) AS announced_at WHERE FALSE),
	tombstones AS (SELECT '' AS name WHERE FALSE),
	team AS (SELECT NULL AS stamp),
	commits AS (SELECT '' AS id, '' AS stack_id, 0 AS segment WHERE FALSE),
	log AS (SELECT 2 AS format, 0 AS newest, 0 AS published, 0 AS snapshots, 0 AS takeover, '' AS lineage,
		NULL AS recovery, FALSE AS lost, CAST(NULL AS BIGINT) AS resumed_at, NULL AS cut_id)
	`
