package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/statekeep/statekeep/encryption"
)

// The checks in this file ask other services, and so run only now and then.

const (
	probeEvery = time.Hour
	// reprobeEvery lets a finding end soon after its cause, which may have been only an outage.
	reprobeEvery = 5 * time.Minute
)

// A probe is what those checks found at one time.
type probe struct {
	Report
	at    time.Time
	slots []encryption.Slot
}

// ProbeIfDue is a server's chore. It also probes as soon as the key slots have changed.
func (d *Doctor) ProbeIfDue(ctx context.Context) error {
	now, err := d.db.Now(ctx)
	if err != nil {
		return err
	}
	if last := d.probed.Load(); last != nil && last.holdsAt(now, d.ring.List().Slots) {
		return nil
	}
	return d.probe(ctx)
}

func (p *probe) holdsAt(now time.Time, slots []encryption.Slot) bool {
	life := probeEvery
	if len(p.Findings) > 0 {
		life = reprobeEvery
	}
	isSame := func(a, b encryption.Slot) bool { return a.URL == b.URL }
	return now.Sub(p.at) < life && slices.EqualFunc(p.slots, slots, isSame)
}

func (d *Doctor) probe(ctx context.Context) error {
	now, err := d.db.Now(ctx)
	if err != nil {
		return err
	}
	var report Report
	if err := d.setup.CheckReady(ctx); err != nil {
		report.add(Ready, "The store cannot be served: "+err.Error(), "Mend that first, since no backup can be made.")
	}
	slots := d.ring.List().Slots
	d.checkKeys(ctx, &report)
	d.checkBucket(ctx, &report)
	if err := d.checkStandbys(ctx, &report); err != nil {
		return err
	}
	d.probed.Store(&probe{Report: report, at: now, slots: slots})
	return nil
}

func (d *Doctor) checkKeys(ctx context.Context, r *Report) {
	spares := d.ring.Detached().TrySpares(ctx, d.setup.OpenKey)
	for _, trial := range append(spares, d.ring.TryOpener(ctx)) {
		switch {
		case errors.Is(trial.Err, encryption.ErrOffline):
			r.Unchecked = append(r.Unchecked, fmt.Sprintf("The key of the slot %s is offline. "+
				"`statekeep drill URL --key age:///IDENTITY` tries it.", trial.URL))
		case trial.Err != nil:
			r.add(KeySlot, fmt.Sprintf("The key slot %s does not open from here: %v", trial.URL, trial.Err),
				"Put that key back, or the access to it. If it is gone, add another with `statekeep keys add`, "+
					"and run `statekeep keys remove` on this one.")
		}
	}
	if d.setup.IsBesideData(d.setup.KeyFile) && !HasSpareKey(spares, d.setup.IsBesideData) {
		r.add(OnlyKey, fmt.Sprintf("The only key, %s, lies beside the data. With that folder, the means to open any "+
			"backup would be lost too.", d.setup.KeyFile), "Run `age-keygen -o identity.txt`, keep that file in a "+
			"safe, and add its recipient with `statekeep keys add age://age1…`. Then make a new backup.")
	}
}

// HasSpareKey reports whether one of the spare slots has a key outside the data folder, which opens or is offline.
func HasSpareKey(spares []encryption.Trial, isBesideData func(path string) bool) bool {
	return slices.ContainsFunc(spares, func(trial encryption.Trial) bool {
		path, isFile := strings.CutPrefix(trial.URL, "file://")
		isElsewhere := !isFile || !isBesideData(path)
		mayOpen := trial.Err == nil || errors.Is(trial.Err, encryption.ErrOffline)
		return isElsewhere && mayOpen
	})
}

func (d *Doctor) checkBucket(ctx context.Context, r *Report) {
	if d.setup.Bucket == nil {
		return
	}
	if d.setup.LacksCreateOnly {
		r.add(CreateOnly, "The bucket has no create-only put, so two copies of the catalog could overwrite each "+
			"other's changes.", "Move the store to a bucket that has one, with `statekeep migrate`.")
	}
	rules, err := d.setup.Bucket.ExpiryRules(ctx)
	if err != nil {
		r.Unchecked = append(r.Unchecked, "The bucket did not show its lifecycle rules: "+err.Error())
	}
	for _, rule := range rules {
		r.add(BucketExpiry, fmt.Sprintf("A lifecycle rule of the bucket %s. An old object can be the current state of "+
			"a stack, or the key ring.", rule), "Remove that rule, or limit it to noncurrent versions or to another "+
			"prefix. `statekeep retain` is the safe way to drop old versions.")
	}
}

func (d *Doctor) checkStandbys(ctx context.Context, r *Report) error {
	if !d.setup.BlobsInDatabase {
		return nil
	}
	mayLag, err := d.db.HasLaggingStandby(ctx)
	if mayLag {
		r.add(AsyncStandby, "The blobs are in the database, and it has an asynchronous standby. A failover to that "+
			"would lose the last changes.", "Move the blobs to a bucket with `statekeep migrate`, or make the standby "+
			"synchronous with synchronous_standby_names.")
	}
	return err
}
