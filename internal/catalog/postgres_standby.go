package catalog

import "context"

// HasLaggingStandby reports whether a standby is connected that a commit need not wait for. A user without
// pg_monitor sees that there are standbys and not which are synchronous, so the settings are read too.
func (db *DB) HasLaggingStandby(ctx context.Context) (bool, error) {
	if db.postgres == nil {
		return false, nil
	}
	_, found, err := Value[int](ctx, db, `
		SELECT 1 FROM pg_stat_replication
		WHERE application_name <> 'pg_basebackup' AND (sync_state = 'async'
			OR current_setting('synchronous_standby_names') = '' OR current_setting('synchronous_commit') = 'local')
		LIMIT 1`)
	return found, err
}
