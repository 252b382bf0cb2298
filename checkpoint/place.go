package checkpoint

import (
	"regexp"
	"strings"
)

// A Place is where a resource's own ARN or ID says that the resource is. Each part is empty where that is not known.
type Place struct {
	// Scope is what the cloud calls an owner: account, subscription or project.
	Scope, Owner, Region string
}

// These bound what they take, since places go into messages.
var (
	awsPlace    = regexp.MustCompile(`^arn:aws[a-z-]{0,20}:[^:]*:([a-z0-9-]{0,40}):(?:(\d{12}):)?`)
	azurePlace  = regexp.MustCompile(`^(?i)/subscriptions/([0-9a-f-]{36})(?:/|$)`)
	googlePlace = regexp.MustCompile(`^(?:https://[a-z.]+\.googleapis\.com/(?:[a-z0-9]+/){1,2})?` +
		`projects/([a-z0-9.:-]{1,100})/(?:(?:regions|zones|locations)/([a-z]{1,20}-[a-z]{1,20}\d{1,3}))?`)
)

// PlaceOf reads the first of a resource's ARN and ID that names a place. region is the resource's attribute of that
// name, which counts where the ARN has no region, as a bucket's has none.
func PlaceOf(arn, id, region string) Place {
	for _, name := range []string{arn, id} {
		switch {
		case strings.HasPrefix(name, "arn:aws"):
			return awsPlaceOf(name, region)
		case strings.HasPrefix(name, "/"):
			if parts := azurePlace.FindStringSubmatch(name); parts != nil {
				return Place{Scope: "subscription", Owner: strings.ToLower(parts[1])}
			}
		case strings.Contains(name, "projects/"):
			if parts := googlePlace.FindStringSubmatch(name); parts != nil {
				return Place{Scope: googleScope(parts[1]), Owner: parts[1], Region: parts[2]}
			}
		}
	}
	return Place{}
}

var awsRegion = regexp.MustCompile(`^[a-z0-9-]{1,40}$`)

func awsPlaceOf(arn, region string) Place {
	parts := awsPlace.FindStringSubmatch(arn)
	if parts == nil {
		return Place{}
	}
	place := Place{Scope: "account", Owner: parts[2], Region: parts[1]}
	if place.Owner == "" && place.Region == "" && awsRegion.MatchString(region) {
		place.Region = region
	}
	return place
}

// googleScope keeps a project's number and its ID from passing for two projects.
func googleScope(project string) string {
	if strings.Trim(project, "0123456789") == "" {
		return "project number"
	}
	return "project"
}

func (p Place) owner() Place { return Place{Scope: p.Scope, Owner: p.Owner} }

// mayShareOwner is true where either owner is unknown.
func (p Place) mayShareOwner(other Place) bool {
	return p.Scope != other.Scope || p.Owner == "" || other.Owner == "" || p.Owner == other.Owner
}

// mayBeIn reports whether a resource at p could be in an owner's place, or in one region of that.
func (p Place) mayBeIn(wider Place) bool {
	return p.Scope == wider.Scope && p.mayShareOwner(wider) && (wider.Region == "" || p.Region == wider.Region)
}

// isElsewhere reports whether two places are known to differ.
func (p Place) isElsewhere(other Place) bool {
	return !p.mayShareOwner(other) || (p.Region != "" && other.Region != "" && p.Region != other.Region)
}

// String gives what is known, as in "region us-east-1 of account 123456789012".
func (p Place) String() string {
	var parts []string
	if p.Region != "" {
		parts = append(parts, "region "+p.Region)
	}
	if p.Owner != "" {
		parts = append(parts, p.Scope+" "+p.Owner)
	}
	return strings.Join(parts, " of ")
}
