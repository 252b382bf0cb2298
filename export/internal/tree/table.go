package tree

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/statekeep/statekeep/internal/fault"
)

// table is a [Tree] as Pulumi keeps one in Postgres.
type table struct {
	pool *pgxpool.Pool
	// name goes into statements unquoted, as it does in Pulumi's.
	name string
	// prefix starts every key.
	prefix string
	// shown is the URL without its credentials.
	shown string
}

type tableCell struct {
	Data []byte `json:"data"`
}

var tableName = regexp.MustCompile(`^[A-Za-z_]\w*(\.[A-Za-z_]\w*)?$`)

func openTable(ctx context.Context, address string) (Tree, error) {
	// The parsers' own messages can quote the password.
	unreadable := fault.Invalid.Errorf("the URL cannot be read; " +
		"it should look like postgres://user:password@host:5432/database?table=pulumi_state")
	parsed, err := url.Parse(address)
	if err != nil {
		return nil, unreadable
	}
	query := parsed.Query()
	t := &table{name: cmp.Or(query.Get("table"), "pulumi_state")}
	if !tableName.MatchString(t.name) {
		return nil, fault.Invalid.Errorf("%.70q is not a table's name", t.name)
	}
	if database := strings.Trim(parsed.Path, "/"); database != "" {
		t.prefix = database + "/"
	}
	query.Del("table")
	parsed.RawQuery = query.Encode()
	t.shown = "postgres://" + parsed.Host + parsed.Path + "?table=" + t.name
	t.pool, err = pgxpool.New(ctx, parsed.String())
	if err != nil {
		return nil, unreadable
	}
	return t, nil
}

func (t *table) List(ctx context.Context, prefix string) ([]File, error) {
	pattern := strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`).Replace(t.prefix+prefix) + "%"
	query := `SELECT key, updated_at FROM ` + t.name + ` WHERE key LIKE $1 ORDER BY key COLLATE "C"`
	rows, _ := t.pool.Query(ctx, query, pattern) // CollectRows returns any error.
	files, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (file File, _ error) {
		err := row.Scan(&file.Key, &file.Modified)
		file.Key = strings.TrimPrefix(file.Key, t.prefix)
		return file, err
	})
	if err != nil {
		return nil, fmt.Errorf("listing %s: %w", t, err)
	}
	return files, nil
}

func (t *table) Open(ctx context.Context, file File) (io.ReadCloser, error) {
	var cell tableCell
	err := t.pool.QueryRow(ctx, `SELECT data FROM `+t.name+` WHERE key = $1`, t.prefix+file.Key).Scan(&cell)
	if err != nil {
		return nil, err
	}
	return io.NopCloser(bytes.NewReader(cell.Data)), nil
}

func (t *table) Create(ctx context.Context, key string, content *io.SectionReader) error {
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	insert := `INSERT INTO ` + t.name + ` (key, data) VALUES ($1, $2) ON CONFLICT DO NOTHING`
	result, err := t.pool.Exec(ctx, insert, t.prefix+key, tableCell{data})
	if err != nil {
		return err
	}
	if result.RowsAffected() == 0 {
		return fs.ErrExist
	}
	return nil
}

func (t *table) Delete(ctx context.Context, key string) error {
	_, err := t.pool.Exec(ctx, `DELETE FROM `+t.name+` WHERE key = $1`, t.prefix+key)
	return err
}

func (t *table) String() string { return t.shown }

func (t *table) Close() error {
	t.pool.Close()
	return nil
}
