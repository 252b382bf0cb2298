package patience_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/patience"
)

func TestHowLongAFailureIsWaitedOut(t *testing.T) {
	stopped := make(chan struct{})
	close(stopped)
	away := fault.Transient.Errorf("away")
	for name, c := range map[string]struct {
		err   error
		stop  chan struct{}
		admit func() bool
		want  time.Duration
	}{
		"transient":          {err: away, want: time.Minute},
		"unavailable":        {err: fault.Unavailable.Errorf("refused")},
		"at shutdown":        {err: away, stop: stopped},
		"with the room full": {err: away, admit: func() bool { return false }},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				budget := &patience.Budget{Until: began.Add(time.Minute), Stop: c.stop, Admit: c.admit}
				err := patience.Do(patience.With(t.Context(), budget), func() error { return c.err })
				require.ErrorIs(t, err, c.err)
				require.Equal(t, c.want, time.Since(began))
			})
		})
	}
}
