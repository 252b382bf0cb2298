package checkpoint

import (
	"fmt"
	"slices"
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
	loss, _ := lostAndReplaced(before, after)
	return loss
}

// Forgotten is [Lost], but counts every resource that was replaced.
func Forgotten(before, after Inventory) Loss {
	loss, replaced := lostAndReplaced(before, after)
	loss.Dropped += replaced
	return loss
}

func lostAndReplaced(before, after Inventory) (loss Loss, replaced int) {
	if after.Opaque != "" {
		return Loss{}, 0
	}
	var gone []Resource
	strays := map[Sign]int{}
	m := match(before, after, sameRole)
	for i, old := range before.Resources {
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
		case partner.replaces(old):
			replaced++
		}
	}
	sign := strongest(slices.Concat([]Sign{commonest(strays)}, emptied(gone, after)))
	if sign.Count >= fewestForSign {
		secrets := secretsOf(before, after)
		loss.Sign = Sign{Count: sign.Count, From: secrets.Hide(sign.From), To: secrets.Hide(sign.To)}
	}
	return loss, replaced
}

// isLive reports whether the stack means to keep the resource in a cloud.
func (r Resource) isLive() bool { return r.Kind == Cloud && !r.IsOldCopy }

// Drops reports whether after lacks anything that before manages, in a cloud or not.
// What cannot be seen may be lacking.
func Drops(before, after Inventory) bool {
	if before.Opaque != "" || after.Opaque != "" {
		return !before.IsEmpty()
	}
	m := match(before, after, sameThing)
	for i, old := range before.Resources {
		if old.Kind != Unmanaged && m.partner(i) == nil {
			return true
		}
	}
	return false
}
