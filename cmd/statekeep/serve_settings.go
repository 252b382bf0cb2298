package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/spf13/pflag"

	"github.com/statekeep/statekeep/export/backup"
	"github.com/statekeep/statekeep/internal/fault"
	"github.com/statekeep/statekeep/internal/guard"
	"github.com/statekeep/statekeep/internal/identity"
	"github.com/statekeep/statekeep/internal/ledger"
	"github.com/statekeep/statekeep/internal/store"
	"github.com/statekeep/statekeep/internal/upkeep"
	"github.com/statekeep/statekeep/server"
)

// These have no flag, because other users of a machine can read a command line.
const (
	adminTokenVariable   = "STATEKEEP_ADMIN_TOKEN"
	clientSecretVariable = "STATEKEEP_OIDC_CLIENT_SECRET" //nolint:gosec // This is only its name.
)

const defaultListen = "127.0.0.1:8642"

var noBackups = backup.Schedule{Every: backup.DefaultEvery, DrillEvery: backup.DefaultEvery}

type serveSettings struct {
	location *store.Location
	options  store.Options
	config   server.Config

	listen, metricsListen string
	tlsCert, tlsKey       string
	noInit                bool
	logLevel              string
}

func addServeSettings(flags *pflag.FlagSet, getenv func(string) string) *serveSettings {
	s := &serveSettings{
		location: addStoreSettings(flags, getenv),
		options: store.Options{
			AdminToken: strings.TrimSpace(getenv(adminTokenVariable)),
			Policy:     store.Policy{Guard: guard.DefaultPolicy(), LockOverdue: store.DefaultLockOverdue},
		},
		config: server.Config{
			MaxStateSize:   server.DefaultMaxStateSize,
			MaxStateMemory: server.DefaultMaxStateMemory,
			Patience:       server.DefaultPatience,
			Backups:        noBackups,
			Collection:     upkeep.Collection{Grace: upkeep.DefaultGrace},
			SignOn:         identity.Client{Secret: strings.TrimSpace(getenv(clientSecretVariable))},
		},
	}
	for _, define := range []func(*pflag.FlagSet){s.defineServing, s.definePolicy, s.defineBackups, s.defineSignOn} {
		addSettings(flags, define)
	}
	return s
}

func (s *serveSettings) defineServing(f *pflag.FlagSet) {
	f.StringVar(&s.listen, "listen", defaultListen, "the `ADDRESS` to listen on")
	f.StringVar(&s.metricsListen, "metrics-listen", "", "the `ADDRESS` at which to serve /metrics; by default, none")
	f.StringVar(&s.tlsCert, "tls-cert", "",
		"the PEM `FILE` of a certificate and its chain, which is read again when it changes")
	f.StringVar(&s.tlsKey, "tls-key", "", "the PEM `FILE` of that certificate's key")
	f.StringVar(&s.config.PublicURL, "public-url", "",
		"the `URL` that clients use, where a proxy adds https or a path prefix")
	f.Var((*networks)(&s.config.TrustedProxies), "trusted-proxies",
		"the `NETWORKS` of the proxies whose X-Forwarded headers count")
	defineNoInit(f, &s.noInit)
	f.Var((*byteSize)(&s.config.MaxStateSize), "max-state-size",
		"the largest state or journal batch to accept in a request, after decompression")
	f.Var((*byteSize)(&s.config.MaxStateMemory), "max-state-memory",
		"the memory that requests with large states may take together; more of them wait")
	f.Var((*periodFlag)(&s.config.Patience), "patience",
		"how long a request waits for a database or bucket that is away, up to 30m; 0 refuses at once")
	f.Var((*networks)(&s.options.WebhookTargets), "webhook-allow",
		"the private or link-local `NETWORKS` that webhooks may reach")
	f.BoolVar(&s.config.NoWebhooks, "no-webhooks", false, "send no webhooks from this server, as on a copy of a store")
	f.StringVar(&s.logLevel, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
}

func (s *serveSettings) definePolicy(f *pflag.FlagSet) {
	policy := &s.options.Policy
	f.Var((*periodFlag)(&policy.TerraformLockLimit), "terraform-lock-limit",
		"the age at which another client may take a Terraform lock; by default, never")
	defineLockOverdue(f, policy)
	defineCollection(f, &s.config.Collection)
	limits := &policy.Guard
	f.Var((*guardMode)(&limits.Mode), "guard",
		"the `MODE` of the guard where no standing rule matches: hold, flag or off")
	f.IntVar(&limits.Percent, "guard-percent", limits.Percent,
		"too much is `N` percent of the cloud resources, if that is also --guard-count or more")
	f.IntVar(&limits.Count, "guard-count", limits.Count,
		"too much is `N` cloud resources, if that is also --guard-percent or more")
	f.IntVar(&limits.All, "guard-all", limits.All, "too much is also all of `N` or more")
}

func defineLockOverdue(f *pflag.FlagSet, policy *store.Policy) {
	f.Var((*periodFlag)(&policy.LockOverdue), "lock-overdue", "the age at which a lock counts as held for too long")
}

func (s *serveSettings) defineBackups(f *pflag.FlagSet) {
	schedule := &s.config.Backups
	f.StringVar(&schedule.To, "backup-to", "", "the folder or bucket's `URL` to back up to; by default, none")
	f.Var((*periodFlag)(&schedule.Every), "backup-every", "how often to back up")
	f.Var((*periodFlag)(&schedule.DrillEvery), "drill-every", "how often to drill the newest backup; 0 never does")
	defineBackupRetention(f, "backup-", &schedule.Keep)
}

func (s *serveSettings) validateBackups(ctx context.Context) error {
	schedule := s.config.Backups
	switch {
	case schedule == noBackups:
		return nil
	case schedule.To == "":
		return errors.New("--backup-every, --drill-every and --backup-keep need --backup-to")
	case schedule.Every == 0:
		return errors.New("--backup-every must be above zero")
	}
	return fault.Within(schedule.Validate(ctx), "--backup-to")
}

func (s *serveSettings) defineSignOn(f *pflag.FlagSet) {
	client := &s.config.SignOn
	client.Scopes = []string{"email", "profile"}
	f.StringVar(&client.Issuer, "oidc-issuer", "", "the `URL` of the identity provider at which people sign in")
	f.StringVar(&client.ID, "oidc-client-id", "",
		"this server's client `ID` there; its secret, if any, is $"+clientSecretVariable)
	f.Var((*words)(&client.Scopes), "oidc-scopes", "the `SCOPES` to ask for besides openid")
	f.StringVar(&client.UserClaim, "oidc-user-claim", "email",
		"the `CLAIM` that names a person; people must not be able to change it")
	f.StringVar(&client.GroupsClaim, "oidc-groups-claim", "groups", "the `CLAIM` that lists a person's groups")
	f.BoolVar(&client.NoUserInfo, "oidc-no-user-info", false,
		"take claims from the ID token alone, for a provider that gives no user info")
}

func (s *serveSettings) validate() error {
	limits := s.options.Policy.Guard
	signOn := s.config.SignOn
	switch {
	case limits.Percent < 1 || limits.Percent > 100:
		return errors.New("--guard-percent must be from 1 to 100")
	case limits.Count < 1 || limits.All < 1:
		return errors.New("--guard-count and --guard-all must be 1 or more")
	case s.options.Policy.LockOverdue == 0:
		return errors.New("--lock-overdue must be above zero")
	case s.config.Patience > ledger.ReceiptLife/2:
		return errors.New("--patience must be 30m or less")
	case (s.tlsCert == "") != (s.tlsKey == ""):
		return errors.New("--tls-cert and --tls-key go together")
	case (signOn.Issuer == "") != (signOn.ID == ""):
		return errors.New("--oidc-issuer and --oidc-client-id go together")
	}
	if signOn.Issuer != "" {
		if err := identity.ValidateIssuer(signOn.Issuer); err != nil {
			return fault.Within(err, "--oidc-issuer")
		}
	}
	return checkServerURL("--public-url", s.config.PublicURL)
}

// checkServerURL accepts a flag that is not set.
func checkServerURL(flag, address string) error {
	if address != "" && !isServerURL(address) {
		return fmt.Errorf("%s must look like https://state.example.com or https://example.com/state", flag)
	}
	return nil
}

func isServerURL(address string) bool {
	parsed, err := url.Parse(address)
	if err != nil {
		return false
	}
	isHTTP := parsed.Scheme == "http" || parsed.Scheme == "https"
	return isHTTP && parsed.Host != "" && parsed.User == nil && parsed.RawQuery == "" && parsed.Fragment == ""
}
