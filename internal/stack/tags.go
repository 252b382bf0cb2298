package stack

import (
	"regexp"

	"github.com/statekeep/statekeep/internal/fault"
)

// Tags are a stack's labels, by name. They are not sealed.
type Tags map[string]string

const maxTagValue = 256

var tagName = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,40}$`)

// Validate holds the tags to Pulumi's rules. The CLI refuses to update a stack whose tags break them.
func (t Tags) Validate() error {
	for name, value := range t {
		if !tagName.MatchString(name) {
			return fault.Invalid.Errorf(`invalid tag name %.50q: use 1 to 40 letters, digits, "_", "-", "." and ":"`,
				name)
		}
		if len(value) > maxTagValue {
			return fault.Invalid.Errorf("the value of tag %q has %d bytes; the limit is %d",
				name, len(value), maxTagValue)
		}
	}
	return nil
}
