package catalog

import (
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

func toColumns(args []any, txTime time.Time) ([]any, error) {
	columns := make([]any, len(args))
	for i, arg := range args {
		switch value := arg.(type) {
		case TxTime:
			columns[i] = txTime.UnixMicro()
		case time.Time:
			if !value.IsZero() {
				columns[i] = value.UnixMicro()
			}
		case uuid.UUID:
			if value != uuid.Nil {
				columns[i] = value.String()
			}
		case driver.Valuer: // What it points to may change before the statement runs.
			column, err := value.Value()
			if err != nil {
				return nil, err
			}
			columns[i] = column
		default:
			columns[i] = arg
		}
	}
	return columns, nil
}

func fromColumns(fields []any) []any {
	for i, field := range fields {
		if t, ok := field.(*time.Time); ok {
			fields[i] = timeColumn{t}
		}
	}
	return fields
}

type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(column any) error {
	var micros sql.NullInt64
	err := micros.Scan(column)
	if micros.Valid {
		*c.into = time.UnixMicro(micros.Int64).UTC()
	}
	return err
}

// A JSONColumn keeps a small value as JSON text, which escapes the NUL that Postgres would refuse.
type JSONColumn[T any] struct{ value *T }

// JSON returns value as an argument, or as the field of a row.
func JSON[T any](value *T) JSONColumn[T] { return JSONColumn[T]{value} }

// Value implements [driver.Valuer].
func (c JSONColumn[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(c.value)
	return string(text), err
}

// Scan implements [sql.Scanner].
func (c JSONColumn[T]) Scan(column any) error {
	var text sql.NullString
	if err := text.Scan(column); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), c.value)
}
