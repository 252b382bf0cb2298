package access

import (
	"context"
	"net/netip"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"

	"github.com/statekeep/statekeep/internal/audit"
	"github.com/statekeep/statekeep/internal/fault"
)

// An address may fail this often at once, and then once in each FailureInterval.
const (
	failureBurst     = 30
	FailureInterval  = 2 * time.Second
	addressesToTrack = 10_000
)

// failures counts failed sign-ins on this server. It is asked only after a token has failed, so a valid one is never
// locked out. Tokens are too long to guess: what it protects is the audit log and the catalog's writer.
type failures struct {
	mutex     sync.Mutex
	byNetwork *simplelru.LRU[netip.Prefix, *rate.Limiter]
}

func newFailures() *failures {
	// NewLRU fails only on a size below 1.
	byNetwork, _ := simplelru.NewLRU[netip.Prefix, *rate.Limiter](addressesToTrack, nil)
	return &failures{byNetwork: byNetwork}
}

func (f *failures) allow(address string, now time.Time) (allowed, isLast bool) {
	const oneIPv6Site = 64
	ip, _ := netip.ParseAddr(address)
	network, _ := ip.Prefix(min(ip.BitLen(), oneIPv6Site))
	f.mutex.Lock()
	defer f.mutex.Unlock()
	limiter, known := f.byNetwork.Get(network)
	if !known {
		limiter = rate.NewLimiter(rate.Every(FailureInterval), failureBurst)
		f.byNetwork.Add(network, limiter)
	}
	return limiter.AllowN(now, 1), limiter.TokensAt(now) < 1
}

// FailSignIn audits why a credential was refused, and returns that reason. For an address that has failed too often
// it audits nothing, and returns [fault.TooMany].
func (s *Service) FailSignIn(ctx context.Context, who audit.Actor, reason error) error {
	now, err := s.db.Now(ctx)
	if err != nil {
		return err
	}
	entry := audit.Entry{Actor: who, Action: audit.FailSignIn, Detail: fault.Message(reason)}
	allowed, isLast := s.failures.allow(who.Address, now)
	switch {
	case !allowed:
		return fault.TooMany.Errorf("too many failed sign-ins from %s, and this is another: %s",
			who.Address, fault.Message(reason))
	case isLast:
		entry.Detail += " (this address is at its limit, beyond which failures are not audited)"
	}
	if err := audit.WriteAlone(context.WithoutCancel(ctx), s.db, entry); err != nil {
		return err
	}
	return reason
}
