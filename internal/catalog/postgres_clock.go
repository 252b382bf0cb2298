package catalog

import (
	"sync"
	"time"
)

// clockLife is how long a reading of the database's clock is carried forward by this process's.
const clockLife = time.Second

// A clock follows the database's, which every transaction reads as it begins. It is never ahead.
type clock struct {
	mutex    sync.Mutex
	reading  time.Time
	received time.Time
}

// observe keeps the later of the two times, since a reading that waited for a lock arrives old.
func (c *clock) observe(reading time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	age := time.Since(c.received)
	if age > clockLife || reading.After(c.reading.Add(age)) {
		c.reading = reading
		c.received = time.Now()
	}
}

func (c *clock) recent() (time.Time, bool) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	age := time.Since(c.received)
	return c.reading.Add(age), age <= 2*clockLife
}
