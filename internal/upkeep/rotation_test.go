package upkeep_test

import (
	"net/http"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/auth"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/lookup"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server/servertest"
)

func TestKeysFromBeforeARotationOpenWhatWasSealedAfterIt(t *testing.T) {
	servertest.Each(t, func(t *testing.T, s *servertest.Server) {
		s.Post("/api/stacks/a/b", `{"stackName":"c"}`).Is(http.StatusOK)
		ctx, other, label := t.Context(), s.Replica(),
			encryption.Label{Kind: encryption.KindJournalBatch, ID: uuid.New()}
		keysAt := func(server *servertest.Server) []*encryption.Keys {
			ref := lookup.Either(stack.Name{Org: "a", Project: "b", Stack: "c"})
			found, err := server.Store.Finder.Find(ctx, auth.Operator(audit.Actor{}), audit.FindStack, ref)
			require.NoError(t, err)
			return []*encryption.Keys{found.Keys, server.Store.Ring.StoreKeys()}
		}
		before := keysAt(s)
		_, err := other.Store.Upkeep.RotateKeys(ctx, upkeep.Operator{})
		require.NoError(t, err)

		for i, after := range keysAt(other) {
			sealed := pack.Column(after, label, []byte("content"))
			s.Faults.SetAll(func(string, string) error { return fault.Unavailable.Errorf("an outage") })
			_, err := pack.OpenColumn(before[i], label, sealed)
			require.ErrorIs(t, err, fault.Unavailable, "and not damage")
			s.Faults.SetAll(nil)
			require.NoError(t, s.Store.Catalog.Write(ctx, func(*catalog.Tx) error {
				opened, err := pack.OpenColumn(before[i], label, sealed)
				require.Equal(t, "content", string(opened))
				return err
			}))
		}
	})
}
