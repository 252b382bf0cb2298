package oracle_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/common/apitype"
	"github.com/pulumi/pulumi/sdk/v3/go/common/resource"
	"github.com/pulumi/pulumi/sdk/v3/go/common/tokens"
)

// generator makes states and journals at random. They are wilder than the engine's, within what Pulumi's replayer
// defines: an entry refers only to operations that produced a resource.
type generator struct {
	*rand.Rand

	// sound keeps to what passes the integrity check, which a state migration needs.
	sound   bool
	serial  int
	urns    []resource.URN
	entries []apitype.JournalEntry

	baseSize int
	open     []int64
	produced []int64
}

func newGenerator(seed uint64) *generator { return &generator{Rand: rand.New(rand.NewPCG(seed, 1))} }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func pick[T any](g *generator, from []T) T { return from[g.IntN(len(from))] }

func (g *generator) newURN(qualifiedType string) resource.URN {
	g.serial++
	return resource.URN(fmt.Sprintf("urn:pulumi:dev::shop::%s::n::%d", qualifiedType, g.serial))
}

// someURN is of an earlier resource, or now and then of none.
func (g *generator) someURN() resource.URN {
	if len(g.urns) == 0 || g.oneIn(10) {
		return g.newURN("a:b:Ghost")
	}
	return pick(g, g.urns)
}

func (g *generator) someURNs() (urns []resource.URN) {
	for range g.IntN(3) {
		urns = append(urns, g.someURN())
	}
	return urns
}

func (g *generator) resource() apitype.ResourceV3 {
	urn := g.newURN(pick(g, []string{"a:b:C", "a:b:Parent$a:b:C", "pulumi:providers:a", "pulumi:pulumi:Stack"}))
	r := apitype.ResourceV3{
		URN: urn, Type: urn.Type(), Custom: true, ID: resource.ID(fmt.Sprint("id", g.serial)),
		Outputs: map[string]any{"n": g.Float64(),
			"ref": map[string]any{resource.SigKey: resource.ResourceReferenceSig, "urn": g.someURN()}},
		Taint: g.oneIn(40), RefreshBeforeUpdate: g.oneIn(40),
	}
	if !g.sound {
		g.link(&r)
	}
	g.urns = append(g.urns, r.URN)
	return r
}

func (g *generator) link(r *apitype.ResourceV3) {
	r.Dependencies, r.Delete, r.PendingReplacement = g.someURNs(), g.oneIn(8), g.oneIn(10)
	for _, option := range []struct {
		oneIn int
		set   func()
	}{
		{2, func() { r.Parent = g.someURN() }},
		{3, func() {
			r.PropertyDependencies = map[resource.PropertyKey][]resource.URN{"p": g.someURNs(), "q": g.someURNs()}
		}},
		{6, func() { r.DeletedWith = g.someURN() }},
		{6, func() { r.Aliases = []resource.URN{g.someURN()} }},
		{12, func() { r.URN = g.someURN() }},
		{25, func() { r.ReplaceWith = g.someURNs() }},
		{30, func() { r.ViewOf = g.someURN() }},
		{40, func() { r.ResourceHooks = map[resource.HookType][]string{resource.BeforeCreate: {"hook"}} }},
		{40, func() { r.ExtensionRef = "e1" }},
		{40, func() { r.SnippetID = "s" }},
	} {
		if g.oneIn(option.oneIn) {
			option.set()
		}
	}
	if provider := g.someURN(); provider.Type() == tokens.Type("pulumi:providers:a") {
		r.Provider = string(provider) + "::id" + provider.Name()[len("n::"):]
	}
	// A provider that is an alias of something else would make Pulumi's replayer panic.
	r.Aliases = slices.DeleteFunc(r.Aliases, func(alias resource.URN) bool {
		return alias.Type() == "pulumi:providers:a" && r.URN.Type() != alias.Type()
	})
}

func (g *generator) operation() *apitype.OperationV2 {
	return &apitype.OperationV2{Resource: g.resource(),
		Type: pick(g, []apitype.OperationType{"creating", "updating", "deleting", "reading"})}
}

func (g *generator) secretsProvider() *apitype.SecretsProvidersV1 {
	return &apitype.SecretsProvidersV1{Type: "passphrase", State: json.RawMessage(fmt.Sprintf(`{"salt":"%d"}`,
		g.IntN(3)))}
}

func (g *generator) snippets() (snippets []apitype.SnippetV1) {
	for range g.IntN(2) {
		snippets = append(snippets,
			apitype.SnippetV1{UUID: fmt.Sprint(g.Int()), References: map[string]string{"r": string(g.someURN())}})
	}
	return snippets
}

func (g *generator) base() *apitype.DeploymentV3 {
	base := &apitype.DeploymentV3{}
	g.baseSize = g.IntN(7)
	for range g.baseSize {
		base.Resources = append(base.Resources, g.resource())
	}
	if g.oneIn(2) {
		base.SecretsProviders = g.secretsProvider()
	}
	if g.oneIn(4) && !g.sound {
		base.PendingOperations = []apitype.OperationV2{*g.operation(), *g.operation()}
	}
	if g.oneIn(6) {
		base.Snippets, base.Extensions = g.snippets(),
			map[apitype.ExtensionRef]apitype.Extension{"e1": {Name: "from the base"}}
		base.Metadata.IntegrityErrorMetadata = &apitype.SnapshotIntegrityErrorMetadataV1{Error: "once"}
	}
	return base
}

func (g *generator) add(entry apitype.JournalEntry) {
	entry.Version, entry.SequenceID = max(1, entry.Version), int64(1+g.IntN(2)) // with gaps
	if len(g.entries) > 0 {
		entry.SequenceID += g.entries[len(g.entries)-1].SequenceID
	}
	entry.RequiresByteString = g.oneIn(100)
	g.entries = append(g.entries, entry)
}

// target picks a base resource, one of this update's, or none.
func (g *generator) target(oneIn int) (old, produced *int64) {
	switch {
	case !g.oneIn(oneIn):
		return nil, nil
	case len(g.produced) > 0 && g.oneIn(3):
		return nil, new(pick(g, g.produced))
	case g.baseSize > 0:
		return new(g.Int64N(int64(g.baseSize))), nil
	}
	return nil, nil
}

func (g *generator) maybeResource() *apitype.ResourceV3 {
	if g.oneIn(4) {
		return nil
	}
	return new(g.resource())
}

func (g *generator) step() {
	switch roll := g.IntN(20); {
	case roll == 0:
		g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindSnippets, Snippets: g.snippets()})
	case roll == 1:
		ref := pick(g, []apitype.ExtensionRef{"e1", "e2"})
		g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindExtensionParameterize, ExtensionRef: &ref,
			Extension: &apitype.Extension{Name: fmt.Sprint(g.Int())}})
	case roll < 4:
		entry := apitype.JournalEntry{Kind: apitype.JournalEntryKindOutputs, State: g.maybeResource()}
		entry.RemoveOld, entry.RemoveNew = g.target(1)
		g.add(entry)
	case roll < 12 || len(g.open) == 0:
		entry := apitype.JournalEntry{Kind: apitype.JournalEntryKindBegin, OperationID: int64(len(g.entries) + 1)}
		if !g.oneIn(3) {
			entry.Operation = g.operation()
		}
		g.open = append(g.open, entry.OperationID)
		g.add(entry)
	default:
		g.end(pick(g, []apitype.JournalEntryKind{1, 1, 1, 1, 2, 3}))
	}
}

func (g *generator) end(kind apitype.JournalEntryKind) {
	entry := apitype.JournalEntry{Kind: kind, OperationID: pick(g, g.open), State: g.maybeResource(),
		IsRefresh: g.oneIn(20)}
	g.open = slices.DeleteFunc(g.open, func(id int64) bool { return id == entry.OperationID })
	entry.RemoveOld, entry.RemoveNew = g.target(2)
	entry.DeleteOld, entry.DeleteNew = g.target(5)
	entry.PendingReplacementOld, entry.PendingReplacementNew = g.target(5)
	if kind == apitype.JournalEntryKindSuccess && entry.State != nil {
		g.produced = append(g.produced, entry.OperationID)
	}
	g.add(entry)
}

func (g *generator) migrate() {
	for len(g.open) > 0 {
		g.end(apitype.JournalEntryKindSuccess)
	}
	entry := apitype.JournalEntry{Version: 2, Kind: apitype.JournalEntryKindStateMigration,
		States: []apitype.ResourceV3{g.resource()}}
	entry.Layout = []apitype.JournalLayoutItem{{StateIndex: new(int64(0))}}
	for index := range int64(g.baseSize) {
		if g.oneIn(4) {
			continue
		}
		entry.Layout = append(entry.Layout, apitype.JournalLayoutItem{BaseIndex: &index})
		if g.oneIn(3) {
			entry.BaseStatePatches = append(entry.BaseStatePatches,
				apitype.JournalBaseStatePatch{Index: index, State: g.resource()})
		}
	}
	g.Shuffle(len(entry.Layout), func(i, j int) { entry.Layout[i], entry.Layout[j] = entry.Layout[j], entry.Layout[i] })
	for _, id := range g.produced {
		removed := slices.ContainsFunc(g.entries, func(e apitype.JournalEntry) bool {
			return e.RemoveNew != nil && *e.RemoveNew == id
		})
		if !removed && g.oneIn(3) {
			entry.NewStatePatches = append(entry.NewStatePatches,
				apitype.JournalNewStatePatch{OperationID: id, State: g.resource()})
		}
	}
	g.baseSize = len(entry.Layout)
	g.add(entry)
}

// update returns a base, and leaves its journal in g.entries.
func (g *generator) update() *apitype.DeploymentV3 {
	g.sound = g.oneIn(4)
	base := g.base()
	g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindSecretsManager, SecretsProvider: g.secretsProvider()})
	if g.oneIn(8) {
		g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindWrite, NewSnapshot: g.base()})
	}
	if g.oneIn(3) { // as in `up --refresh`
		for range g.baseSize {
			g.open = append(g.open, int64(1000+len(g.entries)))
			g.end(apitype.JournalEntryKindRefreshSuccess)
		}
		g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindRebuiltBaseState})
		g.baseSize -= g.droppedFromBase()
	}
	for range g.IntN(25) {
		if g.step(); g.sound && g.oneIn(8) {
			g.migrate()
		}
	}
	if g.oneIn(6) {
		g.add(apitype.JournalEntry{Kind: apitype.JournalEntryKindRebuiltBaseState})
	}
	return base
}

func (g *generator) droppedFromBase() int {
	dropped := map[int64]bool{}
	for _, e := range g.entries {
		if e.RemoveOld != nil && e.State == nil {
			dropped[*e.RemoveOld] = true
		}
	}
	return len(dropped)
}
