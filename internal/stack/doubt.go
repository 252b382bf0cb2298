package stack

import (
	"encoding/json"
	"fmt"
	"time"
)

// A Doubt says that the store cannot show that it has everything. It is zero where there is none. Its JSON is stored
// format.
type Doubt struct {
	Cause Cause `json:"cause"`
	// AsOf is the time after which changes may be missing.
	AsOf time.Time `json:"asOf"`
}

// A Cause is what put a store in doubt.
type Cause string

// The causes.
const (
	Restored   Cause = "restore"
	Recovered  Cause = "recovery"
	FailedOver Cause = "failover"
)

// IsZero reports whether there is no doubt.
func (d Doubt) IsZero() bool { return d.Cause == "" }

// UnmarshalJSON also reads format 1, which has only the time of a restore.
func (d *Doubt) UnmarshalJSON(text []byte) error {
	if text[0] == '"' {
		d.Cause = Restored
		return json.Unmarshal(text, &d.AsOf)
	}
	type fields Doubt
	return json.Unmarshal(text, (*fields)(d))
}

// Reason says what happened, as a clause.
func (d Doubt) Reason() string {
	asOf := d.AsOf.Format(time.RFC3339)
	switch d.Cause {
	case Restored:
		return "it was restored from a backup as of " + asOf
	case Recovered:
		return "`statekeep recover` rebuilt it from blobs that may lack whatever came after " + asOf
	default:
		return "a failover of its database may have lost whatever came after " + asOf
	}
}

// Explain says why the stack of that name is held.
func (d Doubt) Explain(name Name) string {
	return fmt.Sprintf("Stack %s is held, and in doubt: %s. Whatever was deployed since is missing from it, and would "+
		"be created again. Check a preview or plan, and then run `statekeep accept %[1]s`.", name, d.Reason())
}
