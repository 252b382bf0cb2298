package pulumistate

import (
	"errors"
	"regexp"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/statekeep/statekeep/checkpoint/rawjson"
)

// loadable has the members that the CLI reads and [Parse] passes over, with the types that the CLI insists on.
type loadable struct {
	Deployment struct {
		Manifest struct {
			Time    time.Time `json:"time"`
			Plugins []struct {
				Name    string `json:"name"`
				Version string `json:"version"`
			} `json:"plugins"`
		} `json:"manifest"`
		Resources []loadableResource `json:"resources"`
		Metadata  jsonObject         `json:"metadata"`
	} `json:"deployment"`
}

type loadableResource struct {
	Inputs                  jsonObject `json:"inputs"`
	Outputs                 jsonObject `json:"outputs"`
	Protect                 bool       `json:"protect"`
	RetainOnDelete          bool       `json:"retainOnDelete"`
	ImportID                string     `json:"importID"`
	SourcePosition          string     `json:"sourcePosition"`
	Created                 time.Time  `json:"created"`
	Modified                time.Time  `json:"modified"`
	InitErrors              []string   `json:"initErrors"`
	AdditionalSecretOutputs []string   `json:"additionalSecretOutputs"`
	IgnoreChanges           []string   `json:"ignoreChanges"`
	ReplaceOnChanges        []string   `json:"replaceOnChanges"`
	StackTrace              []struct {
		SourcePosition string `json:"sourcePosition"`
	} `json:"stackTrace"`
	CustomTimeouts struct {
		Create float64 `json:"create"`
		Update float64 `json:"update"`
		Delete float64 `json:"delete"`
	} `json:"customTimeouts"`
}

// checkAlone applies the rules about a resource that hold whatever else the state has.
func checkAlone(r resource) error {
	switch {
	case r.Fields.URN == "":
		return errors.New("has no URN")
	case r.Fields.Type == "":
		return errors.New("has no type")
	case !r.Fields.Custom && r.Fields.ID != "":
		return errors.New("has an ID but is not a custom resource")
	case !holdsSignature(r.Text):
		return nil
	}
	for _, value := range rawjson.ObjectsWith(r.Text, signatureKey) {
		if err := checkSigned(value); err != nil {
			return err
		}
	}
	return nil
}

// signature allows those that a newer CLI may add.
var signature = regexp.MustCompile(`^"[0-9a-f]{32}"$`)

func checkSigned(value *rawjson.Object) error {
	if !signature.Match(value.Get(signatureKey)) {
		return errors.New("has a value with a broken signature")
	}
	if !isSecret(value) {
		return nil
	}
	plain, _ := rawjson.Decode[string](value.Get("plaintext"))
	sealed, _ := rawjson.Decode[string](value.Get("ciphertext"))
	switch {
	case (plain == "") == (sealed == ""):
		return errors.New(`has a secret without exactly one of "plaintext" and "ciphertext"`)
	case plain != "" && !jsontext.Value(plain).IsValid(jsontext.AllowInvalidUTF8(true)):
		return errors.New(`has a secret whose "plaintext" is not JSON: a string needs its own quotes there`)
	}
	return nil
}

func checkOperation(op operation) error {
	if _, err := rawjson.Decode[loadableResource](op.Fields.Resource.Text); err != nil {
		return err
	}
	return checkAlone(op.Fields.Resource)
}
