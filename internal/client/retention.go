package client

import (
	"math"
	"time"

	"github.com/statekeep/statekeep/internal/stack"
)

// RetentionOf returns a retention as the API has it. It rounds so that nothing less is kept.
func RetentionOf(r stack.Retention) Retention {
	return Retention{
		Versions: uint32(min(float64(r.Versions), math.MaxInt32)),
		Seconds:  uint32(min(math.Ceil(r.For.Seconds()), math.MaxUint32)),
	}
}

// Decoded reverses [RetentionOf].
func (r Retention) Decoded() stack.Retention {
	return stack.Retention{Versions: int(r.Versions), For: time.Duration(r.Seconds) * time.Second}
}
