// Package webhook owns the hooks and their deliveries. An event is queued in the transaction of its cause, and any one
// server then delivers it, at least once, with a Standard Webhooks signature.
package webhook

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/encryption"
	"github.com/statekeep/statekeep/internal/catalog"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/pack"
	"github.com/statekeep/statekeep/internal/stack"
)

// Service seals, lists and delivers one store's webhooks.
type Service struct {
	db      *catalog.DB
	ring    *encryption.Ring
	targets targets
	client  *http.Client
	flush   func(context.Context) error
}

// New returns the service. It sends to public addresses, and to those in allowed. flush waits until all that
// is committed is durable.
func New(db *catalog.DB, ring *encryption.Ring, allowed []netip.Prefix, flush func(context.Context) error) *Service {
	return &Service{db: db, ring: ring, targets: allowed, client: targets(allowed).client(), flush: flush}
}

// A Hook is a receiver, and what it wants to hear. Its JSON is stored format, in backups.
type Hook struct {
	ID      uuid.UUID     `json:"id"`
	Name    string        `json:"name"`
	Pattern stack.Pattern `json:"pattern"`
	Events  []Type        `json:"events"`
	// Paused keeps events from being queued, and those that are from being sent.
	Paused    bool      `json:"paused,omitempty"`
	CreatedBy string    `json:"createdBy"`
	CreatedAt time.Time `json:"createdAt"`
	// DeliveredAt is the last success. LastError is empty unless an attempt has failed since.
	DeliveredAt time.Time `json:"deliveredAt,omitzero"`
	LastError   string    `json:"lastError,omitempty"`

	// Sealed is its [Endpoint].
	Sealed []byte `json:"sealed,omitempty"`
}

// An Endpoint is the sealed part of a hook: a chat tool's URL is itself a credential. Its JSON is stored format.
type Endpoint struct {
	URL    string `json:"url"`
	Secret string `json:"secret"`
	// Format is absent from what format 1 stored.
	Format Format `json:"format,omitempty"`
}

const hookColumns = `id, name, pattern, events, endpoint, paused, created_by, created_at, delivered_at, last_error`

func findHooks(ctx context.Context, q catalog.Querier, condition string, args ...any) ([]Hook, error) {
	fields := func(h *Hook) []any {
		return []any{
			&h.ID, &h.Name, &h.Pattern, catalog.JSON(&h.Events), &h.Sealed, &h.Paused, &h.CreatedBy, &h.CreatedAt,
			&h.DeliveredAt, &h.LastError,
		}
	}
	return catalog.All(ctx, q, fields,
		`SELECT `+hookColumns+` FROM webhooks WHERE `+condition+` ORDER BY name`, args...)
}

// All returns every hook.
func All(ctx context.Context, q catalog.Querier) ([]Hook, error) { return findHooks(ctx, q, `TRUE`) }

// ByName returns a hook, and whether there is one.
func ByName(ctx context.Context, q catalog.Querier, name string) (Hook, bool, error) {
	hooks, err := findHooks(ctx, q, `name = $1`, name)
	if len(hooks) == 0 {
		return Hook{}, false, err
	}
	return hooks[0], true, nil
}

func (h Hook) label() encryption.Label {
	return encryption.Label{Kind: encryption.KindWebhook, ID: h.ID}
}

// CheckURL refuses a URL that can be seen not to work, or not to be allowed.
func (s *Service) CheckURL(url string) error { return s.targets.checkURL(url) }

// NewEndpoint makes the secret that deliveries to a URL are signed with.
func NewEndpoint(url string, format Format) Endpoint {
	key := make([]byte, 32)
	rand.Read(key)
	return Endpoint{URL: url, Secret: "whsec_" + base64.StdEncoding.EncodeToString(key), Format: format}
}

// Target returns the URL without its path and credentials.
func (e Endpoint) Target() string {
	parsed, err := url.Parse(e.URL)
	if err != nil || parsed.Host == "" {
		return "(damaged)"
	}
	return parsed.Scheme + "://" + parsed.Host
}

// Seal returns the hook with its endpoint, ready for an [Edit].
func (s *Service) Seal(h Hook, endpoint Endpoint) (Hook, error) {
	sealed, err := pack.JSON(s.ring.StoreKeys(), h.label(), endpoint)
	h.Sealed = sealed
	return h, err
}

// endpointOf must not be called inside a transaction.
func (s *Service) endpointOf(ctx context.Context, h Hook) (Endpoint, error) {
	if err := s.ring.Refresh(ctx); err != nil {
		return Endpoint{}, err
	}
	endpoint, err := pack.OpenJSON[Endpoint](s.ring.StoreKeys(), h.label(), h.Sealed)
	endpoint.Format = cmp.Or(endpoint.Format, Signed)
	return endpoint, fault.Within(err, "webhook %s", h.Name)
}

// Info is a hook as a listing shows it.
type Info struct {
	Hook
	// Target is the URL without its path and credentials.
	Target  string
	Format  Format
	Waiting int
}

// List returns every hook.
func (s *Service) List(ctx context.Context) ([]Info, error) {
	hooks, err := All(ctx, s.db)
	if err != nil {
		return nil, err
	}
	var infos []Info
	for _, hook := range hooks {
		endpoint, err := s.endpointOf(ctx, hook)
		if err != nil && !fault.IsDamage(err) {
			return nil, err
		}
		waiting, _, err := catalog.Value[int](ctx, s.db,
			`SELECT COUNT(*) FROM webhook_deliveries WHERE webhook_id = $1`, hook.ID)
		if err != nil {
			return nil, err
		}
		infos = append(infos, Info{Hook: hook, Target: endpoint.Target(), Format: endpoint.Format, Waiting: waiting})
	}
	return infos, nil
}
