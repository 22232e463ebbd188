package iam

// Evaluation is a request that has been evaluated, with all that an independent IAM evaluator needs to check the result.
type Evaluation struct {
	Request
	Caller, Account string
	// Policies are the JSON documents that the caller's role had at the time.
	Policies []string
	Allowed  bool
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
	if s.watcher != nil {
		q := Evaluation{Request: request, Caller: caller, Account: s.cloud.Account, Allowed: decision == Allow}
		for _, policy := range r.policies {
			q.Policies = append(q.Policies, policy.text)
		}
		s.watcher(q)
	}
	return decision
}
