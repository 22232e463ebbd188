package iam

// Evaluation is a request that has been evaluated, with all that an independent IAM evaluator needs to check the result.
type Evaluation struct {
	Request
	Caller, Account string
	// Policies are the JSON documents that the caller's role had at the time.
	Policies []string
	// Principal is the ARN of the caller's role or user, and TrustPolicy is the JSON trust policy of the role that it
	// asks for. Both are empty unless the action is sts:AssumeRole.
	Principal, TrustPolicy string
	Allowed                bool
}

// Watch calls the watcher with each evaluated request. The watcher runs under the service's mutex, so it must not call
// the service.
func (s *Service) Watch(watcher func(Evaluation)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watcher = watcher
}

func (s *Service) decide(caller string, r *role, request Request) Decision {
	decision := Evaluate(r.policies, request)
	s.report(Evaluation{Request: request, Caller: caller, Allowed: decision == Allow}, r.policies)
	return decision
}

func (s *Service) report(e Evaluation, policies []Policy) {
	if s.watcher == nil {
		return
	}
	e.Account = s.cloud.Account
	for _, policy := range policies {
		e.Policies = append(e.Policies, policy.text)
	}
	s.watcher(e)
}
