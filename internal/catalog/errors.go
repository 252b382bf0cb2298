package catalog

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"modernc.org/sqlite"
	sqlitelib "modernc.org/sqlite/lib"

	"github.com/statekeep/statekeep/internal/durable"
	"github.com/statekeep/statekeep/internal/fault"
)

func classify(err error) error {
	switch {
	case err == nil, fault.KindOf(err) != fault.Internal:
		return err
	case isSQLiteDamage(err):
		return fault.Corrupt.Wrap(err, "the catalog is corrupt")
	case isSQLiteFull(err), isPostgresFull(err):
		return fault.Unavailable.Wrap(err, "the catalog is unavailable: %s", durable.Full)
	case isSQLiteReadOnly(err):
		return fault.Unavailable.Wrap(err, "the catalog is unavailable: its file or %s", durable.ReadOnly)
	case hasPostgresCode(err, "3D000"):
		return fault.Unavailable.Wrap(err,
			"the catalog is unavailable (its database does not exist: create it, or check its name)")
	case isSignInRefused(err):
		return fault.Unavailable.Wrap(err,
			"the catalog is unavailable (check the database's user, and its password or certificate)")
	case hasPostgresCode(err, codeNoSlot):
		return fault.Transient.Wrap(err, "the catalog is unavailable (the database has no connection left: "+
			"lower --database-connections on the servers, or raise its limit)")
	case mayPass(err):
		return fault.Transient.Wrap(err, "the catalog is unavailable")
	default:
		return fault.Unavailable.Wrap(err, "the catalog is unavailable")
	}
}

const codeNoSlot = "53300" // too many connections

// passingCodes start the codes with which Postgres or a pooler reports an outage, and no mistake of ours.
var passingCodes = []string{
	"08",    // the connection failed
	"57P0",  // the server is stopping or starting
	"25006", // a standby
	"25P03", // the transaction was idle for too long
	"40",    // a deadlock, or a conflict with recovery
	codeNoMark,
}

// mayPass reports whether the same call could succeed later, with nobody changing a setting.
func mayPass(err error) bool {
	if refusal, answered := errors.AsType[*pgconn.PgError](err); answered {
		matches := func(code string) bool { return strings.HasPrefix(refusal.Code, code) }
		return slices.ContainsFunc(passingCodes, matches)
	}
	_, isUntrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if isUntrusted || errors.Is(err, context.Canceled) {
		return false
	}
	_, isConnecting := errors.AsType[*pgconn.ConnectError](err)
	_, isNetwork := errors.AsType[net.Error](err)
	isCutOff := errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, pgconn.ErrConnClosed)
	return isConnecting || isNetwork || isCutOff || sqliteCode(err)&0xff == sqlitelib.SQLITE_BUSY
}

// IsDuplicate reports whether a write failed because a unique index has its value already.
func IsDuplicate(err error) bool { return isSQLiteDuplicate(err) || isPostgresDuplicate(err) }

// sqliteCode returns SQLite's extended result code in err, or 0.
func sqliteCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code()
	}
	return 0
}

func isSQLiteDamage(err error) bool {
	primary := sqliteCode(err) & 0xff
	return primary == sqlitelib.SQLITE_CORRUPT || primary == sqlitelib.SQLITE_NOTADB
}

func isSQLiteDuplicate(err error) bool {
	return sqliteCode(err) == sqlitelib.SQLITE_CONSTRAINT_UNIQUE
}

func isSQLiteFull(err error) bool {
	return sqliteCode(err) == sqlitelib.SQLITE_FULL || sqliteCode(err) == sqlitelib.SQLITE_IOERR_SHMSIZE
}

func isSQLiteReadOnly(err error) bool { return sqliteCode(err)&0xff == sqlitelib.SQLITE_READONLY }

func hasPostgresCode(err error, code string) bool {
	failure, ok := errors.AsType[*pgconn.PgError](err)
	return ok && failure.Code == code
}

func isSignInRefused(err error) bool {
	return hasPostgresCode(err, "28P01") || hasPostgresCode(err, "28000")
}

func isPostgresDuplicate(err error) bool { return hasPostgresCode(err, "23505") }

func isPostgresFull(err error) bool { return hasPostgresCode(err, "53100") }
