package iam

// Question is a request that has been decided, with all that another judge would need.
type Question struct {
	Request
	Caller, Account string
	// Policies are the documents of the caller's role at the time, as JSON.
	Policies []string
	Allowed  bool
}

// Watch has each decision shown to the witness, which must not call the service.
func (s *Service) Watch(witness func(Question)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.witness = witness
}

func (s *Service) decide(caller string, r *role, request Request) Decision {
	decision := Evaluate(r.policies, request)
	if s.witness != nil {
		q := Question{Request: request, Caller: caller, Account: s.cloud.Account, Allowed: decision == Allow}
		for _, policy := range r.policies {
			q.Policies = append(q.Policies, policy.text)
		}
		s.witness(q)
	}
	return decision
}
