package bucket

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"cloud.google.com/go/storage"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
)

// An expiry is a lifecycle rule that deletes current objects, or moves them to where they cannot be read at once.
type expiry struct {
	// prefix is that of the keys which the rule is about.
	prefix string
	// effect is a clause, such as "deletes objects after 30 days".
	effect string
}

// ExpiryRules describes each lifecycle rule that could take away the store's objects. It fails if the bucket cannot be
// asked.
func (s *Store) ExpiryRules(ctx context.Context) ([]string, error) {
	rules, err := s.cloud.expiries(ctx)
	var effects []string
	for _, rule := range rules {
		if strings.HasPrefix(s.address.prefix, rule.prefix) || strings.HasPrefix(rule.prefix, s.address.prefix) {
			effects = append(effects, fmt.Sprintf("%s, under the prefix %.100q", rule.effect, rule.prefix))
		}
	}
	if refused := refusalOf(s.cloud, err); refused != nil && refused.remedy != "" {
		return nil, errors.New(refused.remedy)
	}
	return effects, s.unavailable(err)
}

func (a amazon) expiries(ctx context.Context) ([]expiry, error) {
	input := &s3.GetBucketLifecycleConfigurationInput{Bucket: &a.name}
	configuration, err := a.client.GetBucketLifecycleConfiguration(ctx, input)
	switch {
	case codeInS3(err) == "NoSuchLifecycleConfiguration":
		return nil, nil
	case hasStatus(a, err, http.StatusForbidden):
		const remedy = "that takes s3:GetLifecycleConfiguration"
		return nil, &refusal{status: http.StatusForbidden, remedy: remedy, cause: err}
	case err != nil:
		return nil, err
	}
	var found []expiry
	for _, rule := range configuration.Rules {
		prefix, needsTags := filterInS3(rule)
		if effect := effectInS3(rule); effect != "" && rule.Status == types.ExpirationStatusEnabled && !needsTags {
			found = append(found, expiry{prefix: prefix, effect: effect})
		}
	}
	return found, nil
}

// filterInS3 also reports whether the rule is only for objects with tags, which ours never have.
func filterInS3(rule types.LifecycleRule) (prefix string, needsTags bool) {
	switch filter := rule.Filter; {
	case filter == nil:
		return aws.ToString(rule.Prefix), false //nolint:staticcheck // Older rules still have their prefix there.
	case filter.And != nil:
		return aws.ToString(filter.And.Prefix), len(filter.And.Tags) > 0
	default:
		return aws.ToString(filter.Prefix), filter.Tag != nil
	}
}

func effectInS3(rule types.LifecycleRule) string {
	switch end := rule.Expiration; {
	case end == nil:
	case aws.ToInt32(end.Days) > 0:
		return fmt.Sprintf("deletes objects after %d days", *end.Days)
	case end.Date != nil:
		return "deletes objects from " + end.Date.Format(time.DateOnly)
	}
	for _, transition := range rule.Transitions {
		class := transition.StorageClass
		if class == types.TransitionStorageClassGlacier || class == types.TransitionStorageClassDeepArchive {
			return "archives objects to " + string(class)
		}
	}
	return ""
}

func (g google) expiries(ctx context.Context) ([]expiry, error) {
	attributes, err := g.handle.Attrs(ctx)
	if hasStatus(g, err, http.StatusForbidden) {
		return nil, &refusal{status: http.StatusForbidden, remedy: "that takes storage.buckets.get", cause: err}
	}
	if err != nil {
		return nil, err
	}
	var found []expiry
	for _, rule := range attributes.Lifecycle.Rules {
		if rule.Action.Type != storage.DeleteAction || sparesCurrentObjects(rule.Condition) {
			continue
		}
		prefixes := rule.Condition.MatchesPrefix
		if len(prefixes) == 0 {
			prefixes = []string{""}
		}
		for _, prefix := range prefixes {
			found = append(found, expiry{prefix: prefix, effect: "deletes current objects"})
		}
	}
	return found, nil
}

// sparesCurrentObjects is also true of a rule about custom times, which ours never have.
func sparesCurrentObjects(c storage.LifecycleCondition) bool {
	isForNoncurrent := c.Liveness == storage.Archived || c.NumNewerVersions > 0 ||
		c.DaysSinceNoncurrentTime > 0 || !c.NoncurrentTimeBefore.IsZero()
	return isForNoncurrent || c.DaysSinceCustomTime > 0 || !c.CustomTimeBefore.IsZero()
}

func (azure) expiries(context.Context) ([]expiry, error) {
	const remedy = "Azure shows its rules only to the account's managers, so look under Lifecycle management"
	return nil, &refusal{remedy: remedy, cause: errors.ErrUnsupported}
}
