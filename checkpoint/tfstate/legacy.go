package tfstate

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// Before Terraform 0.12, a state kept its resources and outputs inside modules.

type legacyDocument struct {
	Modules []struct {
		Path      []string                  `json:"path"`
		Outputs   rawjson.Value             `json:"outputs"`
		Resources map[string]legacyResource `json:"resources"`
	} `json:"modules"`
}

type legacyResource struct {
	Provider string           `json:"provider"`
	Primary  *legacyInstance  `json:"primary"`
	Deposed  []legacyInstance `json:"deposed"`
}

type legacyInstance struct {
	ID         string            `json:"id"`
	Attributes map[string]string `json:"attributes"`
	Tainted    bool              `json:"tainted"`
}

// An upgradedBlock has as much of today's format as an inventory needs.
type upgradedBlock struct {
	Module    string             `json:"module,omitempty"`
	Mode      string             `json:"mode"`
	Type      string             `json:"type"`
	Name      string             `json:"name"`
	Provider  string             `json:"provider"`
	Instances []upgradedInstance `json:"instances"`
}

type upgradedInstance struct {
	Key     *int              `json:"index_key,omitempty"`
	Status  string            `json:"status,omitempty"`
	Deposed string            `json:"deposed,omitempty"`
	Flat    map[string]string `json:"attributes_flat"`
}

// readLegacy returns a state of the formats 1 to 3 as if it had today's.
func readLegacy(text []byte) (document, error) {
	legacy, err := rawjson.Decode[legacyDocument](text)
	if err != nil {
		return document{}, err
	}
	today := rawjson.Members(nil)
	blocks := []upgradedBlock{}
	for _, module := range legacy.Modules {
		var path []string
		for _, name := range module.Path[min(1, len(module.Path)):] {
			path = append(path, "module."+name)
		}
		if len(path) == 0 {
			today.Set("outputs", module.Outputs)
		}
		for _, key := range slices.Sorted(maps.Keys(module.Resources)) {
			blocks = append(blocks, module.Resources[key].upgraded(strings.Join(path, "."), key))
		}
	}
	return rawjson.Decode[document](today.Set("resources", rawjson.Encode(blocks)).Text())
}

// upgraded takes a key such as "data.aws_ami.base" or "aws_subnet.private.0".
func (r legacyResource) upgraded(module, key string) upgradedBlock {
	b := upgradedBlock{Module: module, Mode: "managed", Provider: r.Provider}
	key, isData := strings.CutPrefix(key, "data.")
	if isData {
		b.Mode = "data"
	}
	var rest, index string
	b.Type, rest, _ = strings.Cut(key, ".")
	b.Name, index, _ = strings.Cut(rest, ".")
	if r.Primary != nil {
		b.Instances = append(b.Instances, r.Primary.upgraded(index, ""))
	}
	for i, old := range r.Deposed {
		b.Instances = append(b.Instances, old.upgraded(index, strconv.Itoa(i)))
	}
	return b
}

func (i legacyInstance) upgraded(index, deposed string) upgradedInstance {
	instance := upgradedInstance{Deposed: deposed, Flat: map[string]string{"id": i.ID}}
	maps.Copy(instance.Flat, i.Attributes)
	if number, err := strconv.Atoi(index); err == nil {
		instance.Key = &number
	}
	if i.Tainted {
		instance.Status = "tainted"
	}
	return instance
}
