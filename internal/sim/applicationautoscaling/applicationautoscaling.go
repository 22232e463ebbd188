// Package applicationautoscaling simulates the definitions of scaling policies. None scales anything.
package applicationautoscaling

import (
	"cmp"
	"encoding/json"

	"github.com/cutover/cutover/internal/sim/cloud"
	"github.com/cutover/cutover/internal/sim/wire"
)

const maxPage = 10

// Service is the simulated Application Auto Scaling.
type Service struct {
	cloud    *cloud.Cloud
	targets  map[target]bool
	policies map[string]policy
}

type target struct {
	Namespace string `json:"ServiceNamespace"`
	Resource  string `json:"ResourceId"`
	Dimension string `json:"ScalableDimension"`
}

type policy struct {
	target
	PolicyName, PolicyARN, PolicyType string
	CreationTime                      wire.Epoch
	Tracking                          json.RawMessage `json:"TargetTrackingScalingPolicyConfiguration,omitempty"`
	Steps                             json.RawMessage `json:"StepScalingPolicyConfiguration,omitempty"`
	Prediction                        json.RawMessage `json:"PredictiveScalingPolicyConfiguration,omitempty"`
}

// New returns a service with no targets.
func New(c *cloud.Cloud) *Service {
	return &Service{cloud: c, targets: map[target]bool{}, policies: map[string]policy{}}
}

// API is the service as the endpoint sees it.
func (s *Service) API() wire.API {
	api := wire.NewJSON(s.cloud)
	wire.HandleJSON(api, "RegisterScalableTarget", s.register)
	wire.HandleJSON(api, "PutScalingPolicy", s.putPolicy)
	wire.HandleJSON(api, "DescribeScalingPolicies", s.describePolicies)
	return api
}

func (s *Service) register(in target) (out struct{}, _ error) {
	if in.Namespace == "" || in.Resource == "" || in.Dimension == "" {
		return out, wire.Errorf("ValidationException", "A scalable target needs a namespace, a resource and a dimension.")
	}
	s.targets[in] = true
	return out, nil
}

func (s *Service) putPolicy(in policy) (out struct{ PolicyARN string }, _ error) {
	if !s.targets[in.target] {
		return out, wire.Errorf("ObjectNotFoundException", "No scalable target is registered for %s.", in.Resource)
	}
	key := "resource/" + in.Namespace + "/" + in.Resource + ":policyName/" + in.PolicyName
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
	MaxResults uint
	NextToken  string
}) (out describeOutput, _ error) {
	if in.Namespace == "" {
		return out, wire.Errorf("ValidationException", "ServiceNamespace is missing.")
	}
	out.ScalingPolicies, out.NextToken = wire.Page(s.policies, func(p policy) bool {
		return p.target == target{in.Namespace, cmp.Or(in.Resource, p.Resource), cmp.Or(in.Dimension, p.Dimension)}
	}, in.NextToken, int(min(cmp.Or(in.MaxResults, maxPage), maxPage)))
	return out, nil
}
