package stack

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/statekeep/statekeep/internal/fault"
)

// Tags are a stack's labels, by name. They are not sealed.
type Tags map[string]string

const maxTagValue = 256

var tagName = regexp.MustCompile(`^[A-Za-z0-9_.:-]{1,40}$`)

// ParseTags reads pairs of the form KEY=VALUE. A KEY alone has no value.
func ParseTags(pairs []string) (Tags, error) {
	tags := Tags{}
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		tags[name] = value
	}
	return tags, tags.Validate()
}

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

// With returns the tags along with others, whose values win.
func (t Tags) With(others Tags) Tags {
	all := Tags{}
	maps.Copy(all, t)
	maps.Copy(all, others)
	return all
}

// Lacking returns the wanted tags that t does not have. Any value will do for one that is wanted without a value.
func (t Tags) Lacking(wanted Tags) Tags {
	lacking := Tags{}
	for name, value := range wanted {
		if actual, has := t[name]; !has || (value != "" && value != actual) {
			lacking[name] = value
		}
	}
	return lacking
}

// String returns the tags as `statekeep tag` takes them.
func (t Tags) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if t[name] == "" {
			pairs = append(pairs, name)
		} else {
			pairs = append(pairs, fmt.Sprintf("%s=%q", name, t[name]))
		}
	}
	return strings.Join(pairs, " ")
}
