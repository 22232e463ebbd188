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
	targets  map[string]scalable
	policies map[string]policy
}

type target struct {
	Namespace string `json:"ServiceNamespace"`
	Resource  string `json:"ResourceId"`
	Dimension string `json:"ScalableDimension"`
}

func (t target) key() string { return t.Namespace + "/" + t.Resource + "/" + t.Dimension }

type scalable struct {
	target
	ScalableTargetARN        string
	MinCapacity, MaxCapacity int
	CreationTime             wire.Epoch
}

type policy struct {
	target
	PolicyName, PolicyARN, PolicyType string
	CreationTime                      wire.Epoch
	Tracking                          json.RawMessage `json:"TargetTrackingScalingPolicyConfiguration,omitempty"`
	Steps                             json.RawMessage `json:"StepScalingPolicyConfiguration,omitempty"`
	Prediction                        json.RawMessage `json:"PredictiveScalingPolicyConfiguration,omitempty"`
}

// New returns a service with no scalable targets.
func New(c *cloud.Cloud) *Service {
	return &Service{cloud: c, targets: map[string]scalable{}, policies: map[string]policy{}}
}

// API returns the operations that the gateway serves for Application Auto Scaling.
func (s *Service) API() wire.API {
	api := wire.NewJSON(s.cloud)
	wire.HandleJSON(api, "RegisterScalableTarget", s.register)
	wire.HandleJSON(api, "DescribeScalableTargets", s.describeTargets)
	wire.HandleJSON(api, "DeregisterScalableTarget", s.deregister)
	wire.HandleJSON(api, "ListTagsForResource", wire.NoTags)
	wire.HandleJSON(api, "DeleteScalingPolicy", s.deletePolicy)
	wire.HandleJSON(api, "PutScalingPolicy", s.putPolicy)
	wire.HandleJSON(api, "DescribeScalingPolicies", s.describePolicies)
	return api
}

func (s *Service) register(in scalable) (out struct{ ScalableTargetARN string }, _ error) {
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
	target
	ResourceIDs []string
	NextToken   string
}) (out struct {
	ScalableTargets []scalable
	NextToken       string `json:",omitempty"`
}, _ error) {
	out.ScalableTargets, out.NextToken = wire.Page(s.targets, func(t scalable) bool {
		return t.Namespace == in.Namespace && cmp.Or(in.Dimension, t.Dimension) == t.Dimension && (len(in.ResourceIDs) == 0 || slices.Contains(in.ResourceIDs, t.Resource))
	}, in.NextToken, maxPage)
	return out, nil
}

func (s *Service) deregister(in target) (out struct{}, _ error) {
	if _, ok := s.targets[in.key()]; !ok {
		return out, wire.Errorf("ObjectNotFoundException", "No scalable target is registered for %s.", in.Resource)
	}
	delete(s.targets, in.key())
	maps.DeleteFunc(s.policies, func(_ string, p policy) bool { return p.target == in })
	return out, nil
}

func (p policy) key() string {
	return "resource/" + p.Namespace + "/" + p.Resource + ":policyName/" + p.PolicyName
}

func (s *Service) deletePolicy(in policy) (out struct{}, _ error) {
	if _, ok := s.policies[in.key()]; !ok {
		return out, wire.Errorf("ObjectNotFoundException", "No scaling policy is named %s.", in.PolicyName)
	}
	delete(s.policies, in.key())
	return out, nil
}

func (s *Service) putPolicy(in policy) (out struct{ PolicyARN string }, _ error) {
	if _, ok := s.targets[in.target.key()]; !ok {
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
	ScalingPolicies []policy `json:",omitempty"`
	NextToken       string   `json:",omitempty"`
}

func (s *Service) describePolicies(in struct {
	target
	PolicyNames []string
	MaxResults  uint
	NextToken   string
}) (out describeOutput, _ error) {
	if in.Namespace == "" {
		return out, wire.Errorf("ValidationException", "ServiceNamespace is missing.")
	}
	out.ScalingPolicies, out.NextToken = wire.Page(s.policies, func(p policy) bool {
		return (len(in.PolicyNames) == 0 || slices.Contains(in.PolicyNames, p.PolicyName)) && p.target == target{in.Namespace, cmp.Or(in.Resource, p.Resource), cmp.Or(in.Dimension, p.Dimension)}
	}, in.NextToken, int(min(cmp.Or(in.MaxResults, maxPage), maxPage)))
	return out, nil
}
