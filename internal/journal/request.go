package journal

import (
	"context"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/history"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
)

// Request is the sealed part of an update. Its JSON is stored format.
type Request struct {
	Program history.Program `json:"program"`
	// Origin is this server's URL as the CLI reached it. It tells whether the state's secrets service is this store.
	Origin string `json:"origin"`
}

func requestLabel(update uuid.UUID) encryption.Label {
	return encryption.Label{Kind: encryption.KindUpdateRequest, ID: update}
}

// GetRequest returns the sealed part of an update. A real update has one only until it is folded.
func GetRequest(ctx context.Context, q catalog.Querier, keys *encryption.Keys, update uuid.UUID) (Request, error) {
	sealed, found, err := catalog.Value[[]byte](ctx, q,
		`SELECT request FROM update_requests WHERE update_id = $1`, update)
	if err != nil {
		return Request{}, err
	}
	if !found {
		return Request{}, fault.Missing.Errorf("the request of update %s is missing from the catalog", update)
	}
	request, err := pack.OpenJSON[Request](keys, requestLabel(update), sealed)
	return request, fault.Within(err, "the request of update %s", update)
}

// Seal returns the request as an [Edit] takes it.
func (r Request) Seal(keys *encryption.Keys, update uuid.UUID) ([]byte, error) {
	return pack.JSON(keys, requestLabel(update), r)
}
