// Package applicationautoscaling stores and describes scalable targets and scaling policies. It never scales anything.
package applicationautoscaling

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

const maxPage = 10

// Service is the simulated Application Auto Scaling.
type Service struct {
	cloud    *cloud.Cloud
	targets  map[string]scalableTarget
	policies map[string]scalingPolicy
}

type targetID struct {
	Namespace string `json:"ServiceNamespace"`
	Resource  string `json:"ResourceId"`
	Dimension string `json:"ScalableDimension"`
}

func (t targetID) key() string { return t.Namespace + "/" + t.Resource + "/" + t.Dimension }

type scalableTarget struct {
	targetID
	ScalableTargetARN        string
	MinCapacity, MaxCapacity int
	CreationTime             wire.Epoch
}

type scalingPolicy struct {
	targetID
	PolicyName, PolicyARN, PolicyType string
	CreationTime                      wire.Epoch
	Tracking                          json.RawMessage `json:"TargetTrackingScalingPolicyConfiguration,omitempty"`
	Steps                             json.RawMessage `json:"StepScalingPolicyConfiguration,omitempty"`
	Prediction                        json.RawMessage `json:"PredictiveScalingPolicyConfiguration,omitempty"`
}

// New returns a service with no scalable targets.
func New(c *cloud.Cloud) *Service {
	return &Service{cloud: c, targets: map[string]scalableTarget{}, policies: map[string]scalingPolicy{}}
}

// API returns the operations that the gateway serves for Application Auto Scaling.
func (s *Service) API() wire.API {
	api := wire.NewJSON(s.cloud)
	wire.HandleJSON(api, "RegisterScalableTarget", s.registerTarget)
	wire.HandleJSON(api, "DescribeScalableTargets", s.describeTargets)
	wire.HandleJSON(api, "DeregisterScalableTarget", s.deregisterTarget)
	wire.HandleJSON(api, "ListTagsForResource", wire.NoTags)
	wire.HandleJSON(api, "DeleteScalingPolicy", s.deletePolicy)
	wire.HandleJSON(api, "PutScalingPolicy", s.putPolicy)
	wire.HandleJSON(api, "DescribeScalingPolicies", s.describePolicies)
	return api
}

func (s *Service) registerTarget(in scalableTarget) (out struct{ ScalableTargetARN string }, _ error) {
	if in.Namespace == "" || in.Resource == "" || in.Dimension == "" {
		return out, wire.Errorf("ValidationException", "A scalable target needs a namespace, a resource and a dimension.")
	}
	if old, ok := s.targets[in.key()]; ok {
		in.ScalableTargetARN, in.CreationTime = old.ScalableTargetARN, old.CreationTime
	} else {
		in.ScalableTargetARN, in.CreationTime = s.cloud.ARN("application-autoscaling", "scalable-target/"+s.cloud.ID(cloud.Hex, 36)), wire.Epoch{Time: s.cloud.Now()}
	}
	s.targets[in.key()], out.ScalableTargetARN = in, in.ScalableTargetARN
	return out, nil
}

func (s *Service) describeTargets(in struct {
	targetID
	ResourceIDs []string
	NextToken   string
}) (out struct {
	ScalableTargets []scalableTarget
	NextToken       string `json:",omitempty"`
}, _ error) {
	out.ScalableTargets, out.NextToken = wire.Page(s.targets, func(t scalableTarget) bool {
		return t.Namespace == in.Namespace && cmp.Or(in.Dimension, t.Dimension) == t.Dimension && (len(in.ResourceIDs) == 0 || slices.Contains(in.ResourceIDs, t.Resource))
	}, in.NextToken, maxPage)
	return out, nil
}

func (s *Service) deregisterTarget(in targetID) (out struct{}, _ error) {
	if _, ok := s.targets[in.key()]; !ok {
		return out, wire.Errorf("ObjectNotFoundException", "No scalable target is registered for %s.", in.Resource)
	}
	delete(s.targets, in.key())
	maps.DeleteFunc(s.policies, func(_ string, p scalingPolicy) bool { return p.targetID == in })
	return out, nil
}

func (p scalingPolicy) key() string {
	return "resource/" + p.Namespace + "/" + p.Resource + ":policyName/" + p.PolicyName
}

func (s *Service) deletePolicy(in scalingPolicy) (out struct{}, _ error) {
	if _, ok := s.policies[in.key()]; !ok {
		return out, wire.Errorf("ObjectNotFoundException", "No scaling policy is named %s.", in.PolicyName)
	}
	delete(s.policies, in.key())
	return out, nil
}

func (s *Service) putPolicy(in scalingPolicy) (out struct{ PolicyARN string }, _ error) {
	if _, ok := s.targets[in.targetID.key()]; !ok {
		return out, wire.Errorf("ObjectNotFoundException", "No scalable target is registered for %s.", in.Resource)
	}
	key := in.key()
	if old, ok := s.policies[key]; ok {
		in.PolicyARN, in.CreationTime = old.PolicyARN, old.CreationTime
	} else {
		in.PolicyARN, in.CreationTime = s.cloud.ARN("autoscaling", "scalingPolicy:"+s.cloud.UUID()+":"+key), wire.Epoch{Time: s.cloud.Now()}
	}
	s.policies[key], out.PolicyARN = in, in.PolicyARN
	return out, nil
}

type describeOutput struct {
	ScalingPolicies []scalingPolicy `json:",omitempty"`
	NextToken       string          `json:",omitempty"`
}

func (s *Service) describePolicies(in struct {
	targetID
	PolicyNames []string
	MaxResults  uint
	NextToken   string
}) (out describeOutput, _ error) {
	if in.Namespace == "" {
		return out, wire.Errorf("ValidationException", "ServiceNamespace is missing.")
	}
	out.ScalingPolicies, out.NextToken = wire.Page(s.policies, func(p scalingPolicy) bool {
		return (len(in.PolicyNames) == 0 || slices.Contains(in.PolicyNames, p.PolicyName)) && p.targetID == targetID{in.Namespace, cmp.Or(in.Resource, p.Resource), cmp.Or(in.Dimension, p.Dimension)}
	}, in.NextToken, int(min(cmp.Or(in.MaxResults, maxPage), maxPage)))
	return out, nil
}
