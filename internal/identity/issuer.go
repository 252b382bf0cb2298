package identity

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/time/rate"

	"github.com/statekeep/statekeep/internal/fault"
)

const (
	// keysLastFor bounds how long a key that its issuer has withdrawn is still believed.
	keysLastFor = 5 * time.Minute
	// keysOutlast is that bound while the issuer is down.
	keysOutlast = 24 * time.Hour
	// briefWait is how long a silent issuer holds up a request that could do with the known keys.
	briefWait = 2 * time.Second

	// Anyone can send a token with an unknown key, so the fetches are rationed.
	fetchBurst = 5
	fetchEvery = 10 * time.Second
)

// An issuer keeps what one issuer has published, and fetches that anew for one request at a time.
type issuer struct {
	url    string
	ration *rate.Limiter

	mutex sync.Mutex
	known knowledge
	// fetching is closed when the fetch that is under way ends. It is nil while there is none.
	fetching chan struct{}
}

// knowledge is the result of the last fetch that worked, and the failure of any since.
type knowledge struct {
	published
	at      time.Time
	failure error
}

func newIssuer(url string) *issuer {
	return &issuer{url: url, ration: rate.NewLimiter(rate.Every(fetchEvery), fetchBurst)}
}

// provider returns the issuer's endpoints.
func (i *issuer) provider(ctx context.Context, now time.Time) (*oidc.Provider, error) {
	known, err := i.current(ctx, now)
	return known.provider, err
}

// keysFor returns the keys to verify a token with. If none of the known ones has signed it, it looks for new ones.
func (i *issuer) keysFor(ctx context.Context, token string, now time.Time) (oidc.KeySet, error) {
	known, err := i.current(ctx, now)
	if err != nil {
		return nil, err
	}
	if known.hasSigned(ctx, token) {
		return known.keys, nil
	}
	known = i.refresh(ctx, now)
	if known.failure != nil && known.lacksKeyOf(token) {
		return nil, fault.Unavailable.Wrap(known.failure, "the keys of the issuer %s cannot be fetched now", i.url)
	}
	return known.keys, nil
}

func (i *issuer) current(ctx context.Context, now time.Time) (knowledge, error) {
	known := i.knowledge()
	switch age := now.Sub(known.at); {
	case age < keysLastFor:
		return known, nil
	case age < keysOutlast:
		briefly, cancel := context.WithTimeout(ctx, briefWait)
		defer cancel()
		return i.refresh(briefly, now), nil
	}
	known = i.refresh(ctx, now)
	if now.Sub(known.at) >= keysOutlast {
		return knowledge{}, fault.Unavailable.Wrap(known.failure, "the issuer %s cannot be reached, "+
			"or does not go by exactly that URL; the server's log has the cause", i.url)
	}
	return known, nil
}

func (i *issuer) knowledge() knowledge {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	return i.known
}

var errRationSpent = errors.New("too many tokens with unknown keys have come")

// refresh waits for a fetch. If it cannot, the result has that as its failure.
func (i *issuer) refresh(ctx context.Context, now time.Time) knowledge {
	fetching := i.startFetch(ctx, now)
	if fetching == nil {
		return i.knowledge().failing(errRationSpent)
	}
	select {
	case <-fetching:
		return i.knowledge()
	case <-ctx.Done():
		return i.knowledge().failing(ctx.Err())
	}
}

func (k knowledge) failing(err error) knowledge {
	k.failure = errors.Join(k.failure, err)
	return k
}

func (i *issuer) startFetch(ctx context.Context, now time.Time) <-chan struct{} {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.fetching == nil && i.ration.AllowN(now, 1) {
		i.fetching = make(chan struct{})
		go i.fetch(context.WithoutCancel(ctx), i.known.provider, now)
	}
	return i.fetching
}

func (i *issuer) fetch(ctx context.Context, lastProvider *oidc.Provider, now time.Time) {
	fetched, err := fetchPublished(ctx, i.url, lastProvider)
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if err == nil {
		i.known = knowledge{published: fetched, at: now}
	} else {
		i.known.failure = err
	}
	close(i.fetching)
	i.fetching = nil
}
