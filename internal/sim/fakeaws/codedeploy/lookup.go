package codedeploy

// GroupOfDeployment returns the ARN of a deployment's group, or "" if there is no such deployment. The caller holds the
// lock.
func (s *Service) GroupOfDeployment(id string) string {
	if d := s.byID[id]; d != nil {
		return s.groupARN(d.group)
	}
	return ""
}

// ConfigOfGroup returns the name of a group's deployment configuration, or "" if there is no such group. The caller
// holds the lock.
func (s *Service) ConfigOfGroup(application, name string) string {
	g, err := s.group(application, name)
	if err != nil {
		return ""
	}
	return g.ConfigName
}
