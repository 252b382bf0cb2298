package checkpoint

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Sign is a pattern in a loss that points to a run in the wrong place. It is zero where there is none. Its JSON is
// stored format.
type Sign struct {
	// Count is the number of resources that show it.
	Count int `json:"count"`
	// From is the place or provider that had the resources.
	From string `json:"from"`
	// To is where their replacements are. If it is empty, nothing is left in From.
	To string `json:"to,omitempty"`
}

// fewestForSign is two, since one resource that goes or moves is everyday work.
const fewestForSign = 2

// strayed names two places by the widest part in which they differ.
func strayed(from, to Place) Sign {
	if from.mayShareOwner(to) {
		return Sign{From: Place{Region: from.Region}.String(), To: Place{Region: to.Region}.String()}
	}
	return Sign{From: from.owner().String(), To: to.owner().String()}
}

// commonest returns the way that most strays took, with the count of all.
func commonest(strays map[Sign]int) Sign {
	sign := strongest(strays)
	sign.Count = 0
	for _, count := range strays {
		sign.Count += count
	}
	return sign
}

// strongest returns the sign that most resources show, with their count. Of equals it is the same in every run.
func strongest(counts map[Sign]int) Sign {
	byName := func(a, b Sign) int { return cmp.Or(strings.Compare(a.From, b.From), strings.Compare(a.To, b.To)) }
	var best Sign
	for _, sign := range slices.SortedFunc(maps.Keys(counts), byName) {
		if count := counts[sign]; count > best.Count {
			best = sign
			best.Count = count
		}
	}
	return best
}

// emptied returns the sign of the widest thing that has no cloud resource left: an owner, a region or a provider.
func emptied(gone, remaining []Resource) Sign {
	if len(gone) < fewestForSign {
		return Sign{}
	}
	var left, lost whereabouts
	for _, r := range remaining {
		if r.Kind == Cloud {
			left.add(r)
		}
	}
	for _, r := range gone {
		lost.add(r)
	}
	owners, regions, providers := map[Sign]int{}, map[Sign]int{}, map[Sign]int{}
	for place, count := range lost.places {
		if place.Owner != "" && !left.mayHave(place.owner()) {
			owners[Sign{From: place.owner().String()}] += count
		}
		// A run in the wrong region still finds what belongs to no region, so its loss points to a destroy.
		isGlobal := func(other Place) bool { return other.Region == "" && other.mayBeIn(place.owner()) }
		if place.Region != "" && !left.mayHave(place) && !lost.has(isGlobal) {
			regions[Sign{From: Place{Region: place.Region}.String()}] += count
		}
	}
	for provider, count := range lost.providers {
		if left.providers[provider] == 0 {
			providers[Sign{From: providerSign(provider)}] += count
		}
	}
	for _, counts := range []map[Sign]int{owners, regions, providers} {
		if sign := strongest(counts); sign.Count >= fewestForSign {
			return sign
		}
	}
	return Sign{}
}

// providerSign is short and plain whatever a state calls a provider, since signs go into messages.
func providerSign(provider string) string {
	const longest = 100
	if provider == "" || len(provider) > longest || strings.ContainsFunc(provider, isUnusual) {
		return "one provider"
	}
	return "provider " + provider
}

func isUnusual(r rune) bool { return r < ' ' || r > '~' || r == '`' }

// whereabouts counts resources by their known places, and by their providers.
type whereabouts struct {
	places    map[Place]int
	providers map[string]int
}

func (w *whereabouts) add(r Resource) {
	if w.providers == nil {
		w.places = map[Place]int{}
		w.providers = map[string]int{}
	}
	w.providers[r.Provider]++
	if r.Place != (Place{}) {
		w.places[r.Place]++
	}
}

func (w whereabouts) has(wanted func(Place) bool) bool {
	for place := range w.places {
		if wanted(place) {
			return true
		}
	}
	return false
}

func (w whereabouts) mayHave(place Place) bool {
	return w.has(func(other Place) bool { return other.mayBeIn(place) })
}
