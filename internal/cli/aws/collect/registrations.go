package collect

import (
	"errors"
	"maps"
	"slices"

	"github.com/cutover/cutover/internal/cli/doctor"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/controller/registry"
	"github.com/cutover/cutover/internal/install/iam"
)

// readRegistrations reads what Terraform has submitted. The table can't list the submissions, so one that was never accepted
// is found only if the file or the user names its service.
func (s *scan) readRegistrations() {
	inForce := s.facts.Installed.Value.InForce
	if inForce == nil || !inForce.RegisteredServices {
		return
	}
	names := []string{s.facts.Only}
	if s.facts.Only == "" {
		names = distinct(slices.Concat(slices.Collect(maps.Keys(inForce.Registered())), slices.Collect(maps.Keys(s.facts.Config.Services))))
	}
	all := make([]doctor.Registration, len(names))
	forEachIndex(len(names), func(i int) { all[i] = s.registration(inForce, names[i]) })
	s.facts.Registrations = slices.DeleteFunc(all, func(r doctor.Registration) bool {
		return r.Accepted == nil && r.Submitted.Value == nil && r.Submitted.Err == nil
	})
}

func (s *scan) registration(inForce *config.Config, name string) doctor.Registration {
	r := doctor.Registration{Service: name, Accepted: inForce.Registered()[name].Registration}
	stored, err := s.table.Submission(s.ctx, name)
	if err != nil || stored == nil {
		r.Submitted = fetched[*doctor.Submission](nil, getItem, err)
		return r
	}
	submission := &doctor.Submission{Accepted: r.Accepted != nil && r.Accepted.Digest == stored.Digest}
	if !submission.Accepted {
		_, err = registry.Check(s.ctx, s.table, inForce, name, stored.Config)
		if _, refused := errors.AsType[registry.Refusal](err); refused {
			submission.Refusal, err = err, nil
		}
	}
	r.Submitted = fetched(submission, getItem, err)
	return r
}

// readOwnRoles asks IAM about each role that a registered service needs.
func (s *scan) readOwnRoles(service *doctor.Service) {
	registration, a := service.Config.Registration, s.facts.Account
	if registration == nil {
		return
	}
	arns := map[string]string{"deploy": registration.DeployRole, "checks": registration.ChecksRole}
	needed := iam.ServiceRoles(s.facts.Config.Name, iam.Location{Partition: a.Partition, Region: a.Region, Account: a.ID}, service.Config)
	for _, purpose := range slices.Sorted(maps.Keys(needed)) {
		role := doctor.OwnRole{Purpose: purpose, Query: doctor.PermissionQuery{Role: arns[purpose]}}
		if role.Query.Action, role.Query.Resource = needed[purpose].SampleRequest(); role.Query.Role != "" {
			role.Permission = s.simulate(role.Query)
		}
		service.OwnRoles = append(service.OwnRoles, role)
	}
}
