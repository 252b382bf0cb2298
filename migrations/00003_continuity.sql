-- +goose Up
-- A standby gets no row of an unlogged table, and a crash empties it.
CREATE UNLOGGED TABLE continuity (
    takeover   BIGINT NOT NULL,
    postmaster TEXT   NOT NULL
);

-- A dump does carry the row. Its restore gives the table another file.
-- +goose StatementBegin
CREATE FUNCTION postmaster() RETURNS TEXT LANGUAGE sql STABLE AS $$
    SELECT EXTRACT(EPOCH FROM pg_postmaster_start_time()) || '/' || pg_relation_filenode('continuity')
$$;
-- +goose StatementEnd

-- +goose StatementBegin
CREATE FUNCTION read_mark() RETURNS BIGINT LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pg_is_in_recovery() THEN
        RAISE EXCEPTION 'this database is a standby' USING ERRCODE = 'read_only_sql_transaction';
    END IF;
    RETURN (SELECT takeover FROM continuity WHERE continuity.postmaster = postmaster());
END
$$;
-- +goose StatementEnd

-- The check is an error, so that nothing which was sent along with it runs.
-- +goose StatementBegin
CREATE FUNCTION check_mark(expected BIGINT) RETURNS VOID LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF read_mark() IS DISTINCT FROM expected THEN
        RAISE EXCEPTION 'Statekeep must first check this database against its blobs' USING ERRCODE = 'SK001';
    END IF;
END
$$;
-- +goose StatementEnd

-- A service that hides its log, as Aurora does, counts as one timeline.
-- +goose StatementBegin
CREATE FUNCTION lineage() RETURNS TEXT LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT system_identifier FROM pg_control_system()) || '/' || CAST(CAST('store' AS regclass) AS oid)
        || ' ' || left(pg_walfile_name(pg_current_wal_lsn()), 8);
EXCEPTION WHEN OTHERS THEN
    RETURN CAST(CAST('store' AS regclass) AS oid) || ' 00000000';
END
$$;
-- +goose StatementEnd
