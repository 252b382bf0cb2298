package main

import (
	"errors"
	"fmt"
	"math"
	"net/netip"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/statekeep/statekeep/internal/period"
	"github.com/statekeep/statekeep/internal/stack"
)

// byteSize is a flag such as 512MiB.
type byteSize int64

func (s *byteSize) String() string {
	return strings.NewReplacer(".0 ", "", " ", "").Replace(humanize.IBytes(uint64(max(0, *s))))
}

func (s *byteSize) Type() string { return "size" }

func (s *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64/2 {
		return fmt.Errorf("%q is not a size such as 512MiB", text)
	}
	*s = byteSize(size)
	return nil
}

// periodFlag is a flag such as 90d or 36h.
type periodFlag time.Duration

func (p *periodFlag) Type() string { return "duration" }

func (p *periodFlag) String() string { return period.Format(time.Duration(*p)) }

func (p *periodFlag) Set(text string) error {
	duration, err := period.Parse(text)
	if err != nil || duration < 0 {
		return fmt.Errorf("%q is not a duration such as 90d or 36h", text)
	}
	*p = periodFlag(duration)
	return nil
}

// seconds rounds up, since the API takes 0 for no limit.
func (p *periodFlag) seconds() int { return int(math.Ceil(time.Duration(*p).Seconds())) }

// moment is a flag such as 2026-01-31, 2026-01-31T08:00:00Z, or 36h for that long ago.
type moment time.Time

func (m *moment) Type() string { return "time" }

func (m *moment) String() string { return strings.TrimPrefix(timeText(time.Time(*m)), "-") }

func (m *moment) Set(text string) error {
	parsed, err := period.ParseMoment(text, time.Now())
	*m = moment(parsed)
	return err
}

// words is a flag such as "a,b" or "a b".
type words []string

func (w *words) String() string { return strings.Join(*w, ",") }

func (w *words) Type() string { return "list" }

func (w *words) Set(text string) error {
	*w = splitWords(text)
	return nil
}

func splitWords(text string) []string { return strings.Fields(strings.ReplaceAll(text, ",", " ")) }

// networks is a flag such as 10.0.0.0/8,192.0.2.7. Given again, it adds to itself.
type networks []netip.Prefix

func (n *networks) String() string { return strings.Trim(fmt.Sprint(*n), "[]") }

func (n *networks) Type() string { return "networks" }

func (n *networks) Set(text string) error {
	for _, item := range splitWords(text) {
		network, err := parseNetwork(item)
		if err != nil {
			return fmt.Errorf("%q is not an address or a network such as 10.0.0.0/8", item)
		}
		*n = append(*n, network)
	}
	return nil
}

// parseNetwork takes a lone address for a network of one.
func parseNetwork(text string) (netip.Prefix, error) {
	if address, err := netip.ParseAddr(text); err == nil {
		address = address.Unmap()
		return address.Prefix(address.BitLen())
	}
	return netip.ParsePrefix(text)
}

// patternFlag is a flag such as 'shop/*'.
type patternFlag string

func (f *patternFlag) String() string { return string(*f) }

func (f *patternFlag) Type() string { return "pattern" }

func (f *patternFlag) Set(text string) error {
	_, err := stack.ParsePattern(text)
	*f = patternFlag(text)
	return err
}

// versionFlag is a version's number. It is 0 until it is set.
type versionFlag int

func (f *versionFlag) String() string { return strconv.Itoa(int(*f)) }

func (f *versionFlag) Type() string { return "version" }

func (f *versionFlag) Set(text string) error {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil || number == 0 {
		return fmt.Errorf("%q is not a version: they count from 1, and `statekeep history` lists them", text)
	}
	*f = versionFlag(number)
	return nil
}

// toolFlag is pulumi or terraform.
type toolFlag stack.Tool

func (f *toolFlag) String() string { return string(*f) }

func (f *toolFlag) Type() string { return "tool" }

func (f *toolFlag) Set(text string) error {
	*f = toolFlag(text)
	return stack.Tool(text).Validate()
}

// countFlag is how many of something to keep. It refuses 0, which could mean none or all.
type countFlag int

func (f *countFlag) String() string { return strconv.Itoa(int(*f)) }

func (f *countFlag) Type() string { return "count" }

func (f *countFlag) Set(text string) error {
	number, err := strconv.ParseUint(text, 10, 31)
	if err != nil || number == 0 {
		return errors.New("it must be 1 or more")
	}
	*f = countFlag(number)
	return nil
}
