package tfstate

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// loadable has the members that a client reads, with the types that it insists on.
type loadable struct {
	Outputs   map[string]loadableOutput `json:"outputs"`
	Resources []loadableBlock           `json:"resources"`
	Checks    []loadableCheck           `json:"check_results"`
}

type loadableCheck struct {
	Kind    string `json:"object_kind"`
	Address string `json:"config_addr"`
	Status  string `json:"status"`
	Objects []struct {
		Address string `json:"object_addr"`
		Status  string `json:"status"`
	} `json:"objects"`
}

type loadableOutput struct {
	Value     jsontext.Value `json:"value"`
	Type      rawjson.Value  `json:"type"`
	Sensitive bool           `json:"sensitive"`
}

type loadableBlock struct {
	Module    string             `json:"module"`
	Mode      string             `json:"mode"`
	Type      string             `json:"type"`
	Name      string             `json:"name"`
	Each      string             `json:"each"`
	Provider  string             `json:"provider"`
	Instances []loadableInstance `json:"instances"`
}

type loadableInstance struct {
	Key                 rawjson.Value     `json:"index_key"`
	Status              string            `json:"status"`
	Deposed             string            `json:"deposed"`
	Provider            string            `json:"provider"` // OpenTofu's, for a provider with for_each
	Schema              uint64            `json:"schema_version"`
	IdentitySchema      uint64            `json:"identity_schema_version"`
	Flat                map[string]string `json:"attributes_flat"`
	Sensitive           [][]loadableStep  `json:"sensitive_attributes"`
	Private             []byte            `json:"private"`
	Dependencies        []string          `json:"dependencies"`
	CreateBeforeDestroy bool              `json:"create_before_destroy"`
}

// A loadableStep is part of a path into the attributes.
type loadableStep struct {
	Type  string         `json:"type"`
	Value jsontext.Value `json:"value"`
}

const (
	namePattern   = `[\pL_][\pL\pM\pN_-]*`
	keyPattern    = `(?:\[(?:\d+|"(?:[^"\\]|\\.)*")\])?`
	modulePattern = `module\.` + namePattern + keyPattern
)

var (
	programVersion = regexp.MustCompile(`^v?\d+(?:\.\d+)*(?:-?[0-9A-Za-z.~-]+)?(?:\+[0-9A-Za-z.~-]+)?$`)
	moduleAddress  = regexp.MustCompile(`^(?:` + modulePattern + `(?:\.` + modulePattern + `)*)?$`)
	// providerAddress also takes the form of Terraform 0.12.
	providerAddress = regexp.MustCompile(`^(?:module\.` + namePattern + `\.)*provider` +
		`(?:\["[^"\s]+"\]|\.` + namePattern + `)(?:\.` + namePattern + `)?` + keyPattern + `$`)
	resourceAddress = regexp.MustCompile(`^(?:` + modulePattern + `\.)*(?:data\.|ephemeral\.)?` +
		namePattern + `\.` + namePattern + keyPattern + `$`)
)

// Integrity says why Terraform and OpenTofu would refuse to load the state. It is nil for a sound state, and for one
// that OpenTofu encrypted.
func (s *State) Integrity() error {
	switch {
	case s.EncryptedData != nil:
		return nil
	case s.Version > currentFormat:
		return fmt.Errorf(`its "version" is %d, and the newest format is %d`, s.Version, currentFormat)
	case s.Program != "" && !programVersion.MatchString(s.Program):
		return errors.New(`its "terraform_version" is not a version number`)
	case s.Version < currentFormat:
		return s.legacyProblem
	}
	state, err := rawjson.Decode[loadable](s.text)
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(state.Outputs)) {
		if err := state.Outputs[name].check(); err != nil {
			return fmt.Errorf("output %.200q %w", name, err)
		}
	}
	seen := map[copyKey]bool{}
	for i, b := range state.Resources {
		if err := b.check(seen); err != nil {
			return fmt.Errorf("resource %d (%.200q) %w", i, b.address(), err)
		}
	}
	if i := slices.IndexFunc(state.Checks, loadableCheck.isBroken); i >= 0 {
		return fmt.Errorf("check result %d has an address that is not a resource's", i)
	}
	return nil
}

func (c loadableCheck) isBroken() bool {
	addresses := []string{c.Address}
	for _, object := range c.Objects {
		addresses = append(addresses, object.Address)
	}
	return c.Kind == "resource" && slices.ContainsFunc(addresses, isNoResource)
}

// matches allows the spaces that the clients allow around an address.
func matches(address *regexp.Regexp, text string) bool {
	return address.MatchString(strings.TrimSpace(text))
}

func isNoResource(address string) bool { return !matches(resourceAddress, address) }

// check passes on none of the library's messages, which can quote a secret.
func (o loadableOutput) check() error {
	kind, err := ctyjson.UnmarshalType(o.Type)
	if err != nil {
		return errors.New(`has no valid "type"`)
	}
	if _, err := ctyjson.Unmarshal(o.Value, kind); err != nil {
		return errors.New(`has a "value" that is not of its "type"`)
	}
	return nil
}

func (b loadableBlock) address() string {
	return (&blockFields{Module: b.Module, Mode: b.Mode, Type: b.Type, Name: b.Name}).address()
}

// A copyKey tells the live instance at an address from each deposed one.
type copyKey struct{ address, deposed string }

func (b loadableBlock) check(seen map[copyKey]bool) error {
	hasOwnProviders := len(b.Instances) > 0 && b.Instances[0].Provider != ""
	switch {
	case b.Mode != "managed" && b.Mode != "data":
		return errors.New(`has a "mode" other than "managed" and "data"`)
	case !matches(moduleAddress, b.Module):
		return errors.New(`has a "module" that is not a module's address`)
	case !hasOwnProviders && !matches(providerAddress, b.Provider):
		return errors.New(`has a "provider" that is not a provider's address`)
	}
	for i, instance := range b.Instances {
		if err := instance.check(); err != nil {
			return fmt.Errorf("has an instance %d %w", i, err)
		}
		key := copyKey{b.address() + indexOf(instance.Key), instance.Deposed}
		if seen[key] {
			return fmt.Errorf("has the instance %.200q twice", key.address)
		}
		seen[key] = true
	}
	return nil
}

func (i loadableInstance) check() error {
	const deposedLength = 8
	isKey := i.Key == nil || i.Key[0] == '"' || i.Key[0] == '-' || ('0' <= i.Key[0] && i.Key[0] <= '9')
	switch {
	case !isKey:
		return errors.New(`whose "index_key" is neither a number nor a string`)
	case i.Status != "" && i.Status != "tainted":
		return errors.New(`whose "status" is not "tainted"`)
	case i.Deposed != "" && len(i.Deposed) != deposedLength:
		return fmt.Errorf(`whose "deposed" does not have %d characters`, deposedLength)
	case slices.ContainsFunc(i.Dependencies, isNoResource):
		return errors.New(`with "dependencies" that are not resources' addresses`)
	case slices.ContainsFunc(slices.Concat(i.Sensitive...), loadableStep.isBroken):
		return errors.New(`with a broken path in its "sensitive_attributes"`)
	}
	return nil
}

func (s loadableStep) isBroken() bool {
	switch s.Type {
	case "get_attr":
		return s.Value.Kind() != '"' && s.Value.Kind() != 'n'
	case "index":
		_, err := ctyjson.Unmarshal(s.Value, cty.DynamicPseudoType)
		return err != nil
	}
	return true
}
