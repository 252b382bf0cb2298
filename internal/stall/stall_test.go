package stall_test

import (
	"context"
	"net"
	"net/http"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/internal/stall"
)

func TestAnAnswerIsAwaitedForAsLongAsTheUploadMoves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		near, far := net.Pipe()
		transport := &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
			return near, nil
		}}
		stall.Limit(transport, time.Minute)
		connection, err := transport.DialContext(t.Context(), "", "")
		require.NoError(t, err)
		go func() {
			for range 10 {
				<-time.After(50 * time.Second)
				_, _ = far.Read(make([]byte, 1))
			}
		}()
		go func() {
			for range 10 {
				_, _ = connection.Write([]byte{0})
			}
		}()
		began := time.Now()
		_, err = connection.Read(make([]byte, 1))
		require.ErrorIs(t, err, os.ErrDeadlineExceeded)
		require.Equal(t, 9*50*time.Second+time.Minute, time.Since(began), "a minute after the last write began")
	})
}
