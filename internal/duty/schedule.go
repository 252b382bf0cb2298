package duty

import (
	"context"
	"time"

	"github.com/statekeep/statekeep/internal/catalog"
)

// scheduleLife is how long a schedule counts after the last server that had it has gone.
const scheduleLife = 24 * time.Hour

// A Schedule says how often the servers mean to do a chore. It is zero where none does.
type Schedule struct {
	Every time.Duration
	// Since is when a server first had a schedule for the chore.
	Since time.Time
}

// Announce tells the other servers, and the command doctor, of this server's schedule.
func Announce(ctx context.Context, db *catalog.DB, name Name, every time.Duration) error {
	return db.Exec(ctx, `
		INSERT INTO schedules (name, every, since, announced_at) VALUES ($1, $2, $3, $3)
		ON CONFLICT (name) DO UPDATE SET every = $2, announced_at = $3`, name, int64(every), catalog.TxTime{})
}

// ScheduleOf returns the schedule that was last announced for a chore.
func ScheduleOf(ctx context.Context, q catalog.Querier, name Name, now time.Time) (Schedule, error) {
	fields := func(s *Schedule) []any { return []any{(*int64)(&s.Every), &s.Since} }
	schedule, _, err := catalog.One(ctx, q, fields,
		`SELECT every, since FROM schedules WHERE name = $1 AND announced_at > $2`, name, now.Add(-scheduleLife))
	return schedule, err
}
