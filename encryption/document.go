package encryption

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/statekeep/statekeep/internal/fault"
)

// A Slot is the root key, wrapped by one provider. Any one slot opens the store.
type Slot struct {
	URL     string    `json:"url"`
	Wrapped []byte    `json:"wrapped"`
	AddedAt time.Time `json:"addedAt"`
}

// document is one revision of the key ring. Its JSON is stored format.
type document struct {
	Format     int       `json:"format"`
	Store      uuid.UUID `json:"store"`
	Revision   int       `json:"revision"`
	Generation uint32    `json:"generation"`
	Slots      []Slot    `json:"slots"`
	// Older are the root keys from generation 1 on, wrapped under the newest and never the reverse.
	Older [][]byte `json:"older,omitempty"`
}

// sealedDocument vouches for the ring with the root key. Otherwise whoever can write to the store could add a slot of
// their own, and be handed the next root key.
type sealedDocument struct {
	Ring json.RawMessage `json:"ring"`
	Seal []byte          `json:"seal"`
}

// revision is a document that has been opened.
type revision struct {
	document
	text  []byte
	roots generations
	// opener is the URL of the slot that the process's own key opened.
	opener string
}

const (
	ringPurpose     = "statekeep key ring"
	providerTimeout = 30 * time.Second
)

func rootLabel(generation uint32) string { return fmt.Sprintf("statekeep root key %d", generation) }

var errRingCorrupt = fault.Corrupt.Errorf("the key ring is corrupt")

func parseDocument(text []byte) (doc document, sealed sealedDocument, _ error) {
	if json.Unmarshal(text, &sealed) != nil || json.Unmarshal(sealed.Ring, &doc) != nil {
		return doc, sealed, errRingCorrupt
	}
	if doc.Format != format {
		return doc, sealed, fault.Corrupt.Errorf(
			"the key ring has format %d, which this version of statekeep does not know", doc.Format)
	}
	return doc, sealed, nil
}

// seal sets the revision's text, and its older roots.
func (r *revision) seal() {
	r.Format, r.Generation, r.Older = format, r.roots.newest, nil
	for generation := uint32(1); generation < r.Generation; generation++ {
		r.Older = append(r.Older, r.roots.sealValue(rootLabel(generation), r.roots.keys[generation]))
	}
	ring := must(json.Marshal(r.document))
	digest := sha256.Sum256(ring)
	r.text = must(json.Marshal(sealedDocument{Ring: ring, Seal: r.roots.sealValue(ringPurpose, digest[:])}))
}

// openRevision opens a ring. It needs the provider only if known, which may be nil, lacks the ring's root key.
func openRevision(ctx context.Context, text []byte, provider Provider, known *revision) (*revision, error) {
	doc, sealed, err := parseDocument(text)
	if err != nil {
		return nil, err
	}
	opened := &revision{document: doc, text: text}
	var root []byte
	if known != nil && known.Generation == doc.Generation {
		root, opened.opener = known.roots.keys[doc.Generation], known.opener
	} else {
		root, opened.opener, err = doc.unwrap(ctx, provider)
		if err != nil {
			return nil, err
		}
	}
	opened.roots.add(doc.Generation, root)
	if !opened.vouchesFor(sealed) {
		return nil, errRingCorrupt
	}
	generation := uint32(1)
	for _, wrapped := range doc.Older {
		older, ok := opened.roots.openValue(rootLabel(generation), wrapped)
		if !ok {
			return nil, errRingCorrupt
		}
		opened.roots.add(generation, older)
		generation++
	}
	return opened, nil
}

func (r *revision) vouchesFor(sealed sealedDocument) bool {
	digest := sha256.Sum256(sealed.Ring)
	vouched, _ := r.roots.openValue(ringPurpose, sealed.Seal)
	return bytes.Equal(vouched, digest[:])
}

// succeeds reports whether the revision has the root key of an earlier ring, so that it can take that one's place
// without loss. One that cannot be read has nothing to lose.
func (r *revision) succeeds(earlier []byte) bool {
	doc, sealed, err := parseDocument(earlier)
	return err != nil || (doc.Store == r.Store && r.vouchesFor(sealed))
}

// unwrap returns the root key, and the slot that gave it.
func (d document) unwrap(ctx context.Context, provider Provider) (root []byte, slotURL string, _ error) {
	var refusals []string
	var gone error
	for _, slot := range d.slotsFor(provider.URL()) {
		root, err := slot.unwrap(ctx, provider, d.Generation)
		if err == nil {
			return root, slot.URL, nil
		}
		// A later slot is likely another key's, of which this provider's answer says nothing.
		if refusals == nil && errors.Is(err, ErrVersionGone) {
			gone = err
		}
		refusals = append(refusals, err.Error())
	}
	if gone != nil {
		return nil, "", fmt.Errorf("%w. Any other slot would do too, and the slots are %s", gone, d.slotURLs())
	}
	if refusals == nil {
		refusals = []string{"it has no slot; the slots are " + d.slotURLs()}
	}
	return nil, "", fmt.Errorf("the key %s does not open this store: %s", provider.URL(), strings.Join(refusals, "; "))
}

// slotsFor returns the slots that a key may open, the one with its very URL first.
func (d document) slotsFor(keyURL string) []Slot {
	var exact, similar []Slot
	for _, slot := range d.Slots {
		switch {
		case slot.URL == keyURL:
			exact = append(exact, slot)
		case mayOpen(keyURL, slot.URL):
			similar = append(similar, slot)
		}
	}
	return append(exact, similar...)
}

func (d document) slotURLs() string {
	var urls []string
	for _, slot := range d.Slots {
		urls = append(urls, slot.URL)
	}
	return strings.Join(urls, ", ")
}

func (s Slot) unwrap(ctx context.Context, provider Provider, generation uint32) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, providerTimeout)
	defer cancel()
	root, err := provider.Unwrap(ctx, s.Wrapped, rootLabel(generation))
	if err != nil {
		return nil, fmt.Errorf("slot %s: %w", s.URL, err)
	}
	return root, nil
}

// mayOpen matches a key to a slot. A key file may be at another path by now. A key in a service keeps its name,
// whatever the URL's query.
func mayOpen(keyURL, slotURL string) bool {
	scheme, _, _ := strings.Cut(keyURL, "://")
	if slices.Contains([]string{"file", "age"}, scheme) {
		return strings.HasPrefix(slotURL, scheme+"://")
	}
	return withoutQuery(keyURL) == withoutQuery(slotURL)
}

func withoutQuery(url string) string {
	name, _, _ := strings.Cut(url, "?")
	return name
}
