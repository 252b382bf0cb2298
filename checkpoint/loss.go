package checkpoint

import (
	"fmt"
	"slices"
	"strings"
)

// A Loss says how many of a state's cloud resources another lacks. Its JSON is stored format.
type Loss struct {
	Dropped int  `json:"dropped"`
	Of      int  `json:"of"`
	Sign    Sign `json:"sign,omitzero"`
}

// String says what a version with the loss did, as in "dropped 3 of its 4 cloud resources".
func (l Loss) String() string {
	if l.Sign.To != "" {
		return fmt.Sprintf("swapped %d of its %d cloud resources in %s for others in %s",
			l.Sign.Count, l.Of, l.Sign.From, l.Sign.To)
	}
	dropped := fmt.Sprintf("dropped %d of its %d cloud resources", l.Dropped, l.Of)
	if l.Sign.From == "" {
		return dropped
	}
	return dropped + ", leaving none of " + l.Sign.From
}

// Lost counts the cloud resources of before that after lacks. One that was replaced within its place is not lost. The
// loss is zero if either state is opaque.
func Lost(before, after Inventory) Loss {
	if after.Opaque != "" {
		return Loss{}
	}
	return lossOf(match(before, after, sameRole), after.Resources).maskedBy(before, after)
}

// Forgotten is [Lost], but nothing new makes up for a resource that is gone, not even its replacement.
func Forgotten(before, after Inventory) Loss {
	if after.Opaque != "" {
		return Loss{}
	}
	var kept []Resource
	m := match(before, after, sameRole)
	for i, old := range before.Resources {
		switch partner := m.partner(i); {
		case partner == nil || old.Place.isElsewhere(partner.Place):
		case partner.replaces(old):
			m.partners[i] = unmatched
		default:
			kept = append(kept, *partner)
		}
	}
	return lossOf(m, kept).maskedBy(before, after)
}

// lossOf takes a place for emptied unless one of the resources that are left is there.
func lossOf(m matching, left []Resource) (loss Loss) {
	var gone []Resource
	strays := map[Sign]int{}
	for i, old := range m.before {
		if !old.isLive() {
			continue
		}
		loss.Of++
		switch partner := m.partner(i); {
		case partner == nil:
			loss.Dropped++
			gone = append(gone, old)
		case old.Place.isElsewhere(partner.Place):
			loss.Dropped++
			strays[strayed(old.Place, partner.Place)]++
		}
	}
	// Strays come first, since only they name both places.
	loss.Sign = commonest(strays)
	if loss.Sign.Count < fewestForSign {
		loss.Sign = emptied(gone, left)
	}
	return loss
}

func (l Loss) maskedBy(inventories ...Inventory) Loss {
	if l.Sign.Count > 0 {
		secrets := secretsOf(inventories...)
		l.Sign.From = secrets.Hide(l.Sign.From)
		l.Sign.To = secrets.Hide(l.Sign.To)
	}
	return l
}

// isLive reports whether the stack means to keep the resource in a cloud.
func (r Resource) isLive() bool { return r.Kind == Cloud && !r.IsOldCopy }

// Drops reports whether after lacks anything that before manages, in a cloud or not.
// What cannot be seen may be lacking.
func Drops(before, after Inventory) bool {
	if before.Opaque != "" || after.Opaque != "" {
		return !before.IsEmpty()
	}
	return lacksAny(match(before, after, sameThing), func(r Resource) bool { return r.Kind != Unmanaged })
}

// Deletes reports whether after lacks a resource that no refresh of Terraform's could have failed to find.
func Deletes(before, after Inventory) bool {
	return lacksAny(match(before, after, sameRole), func(r Resource) bool {
		provider, _, _ := strings.Cut(r.Type, "_")
		return r.Kind == StateOnly && slices.Contains([]string{"random", "tls", "null", "terraform"}, provider)
	})
}

func lacksAny(m matching, counts func(Resource) bool) bool {
	for i, old := range m.before {
		if m.partner(i) == nil && counts(old) {
			return true
		}
	}
	return false
}
