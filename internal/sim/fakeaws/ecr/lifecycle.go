package ecr

import (
	"encoding/json"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

// lifecyclePolicy is stored and returned, but expires no image. ECR itself takes up to a day to apply a policy.
type lifecyclePolicy struct {
	repositoryID
	Text string `json:"lifecyclePolicyText"`
}

func (s *Service) putLifecyclePolicy(in lifecyclePolicy) (out lifecyclePolicy, err error) {
	r, err := s.find(s.keyOf(in.repositoryID))
	if err != nil {
		return out, err
	}
	var policy struct{ Rules []struct{ RulePriority int } }
	if err := json.Unmarshal([]byte(in.Text), &policy); err != nil || len(policy.Rules) == 0 {
		return out, invalid("lifecyclePolicyText", "must be JSON with one or more rules")
	}
	taken := map[int]bool{}
	for _, rule := range policy.Rules {
		if rule.RulePriority < 1 || taken[rule.RulePriority] {
			return out, invalid("lifecyclePolicyText", "each rule must have its own rulePriority, from 1")
		}
		taken[rule.RulePriority] = true
	}
	r.lifecycle = in.Text
	return lifecyclePolicy{r.repositoryID, r.lifecycle}, nil
}

func (s *Service) getLifecyclePolicy(in repositoryID) (out lifecyclePolicy, err error) {
	r, err := s.find(s.keyOf(in))
	if err != nil {
		return out, err
	}
	if r.lifecycle == "" {
		return out, wire.Errorf("LifecyclePolicyNotFoundException",
			"Lifecycle policy does not exist for the repository with name '%s' in the registry with id '%s'", r.RepositoryName, r.RegistryID)
	}
	return lifecyclePolicy{r.repositoryID, r.lifecycle}, nil
}

func (s *Service) deleteLifecyclePolicy(in repositoryID) (lifecyclePolicy, error) {
	out, err := s.getLifecyclePolicy(in)
	if err == nil {
		s.repositories[s.keyOf(in)].lifecycle = ""
	}
	return out, err
}
