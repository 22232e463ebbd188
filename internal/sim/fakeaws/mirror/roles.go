package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/cutover/cutover/internal/sim/fakeaws/iam"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type role struct {
	arn, trustPolicy string
	// policies maps the name of each inline policy to its document.
	policies     map[string]string
	runsFunction bool
}

func (m *Mirror) applyToRole(call *wire.Call) error {
	form, err := url.ParseQuery(string(call.Body))
	if err != nil {
		return err
	}
	name := form.Get("RoleName")
	if call.Operation == "CreateRole" {
		arn := fmt.Sprintf("arn:%s:iam::%s:role%s%s", m.cloud.Partition, m.cloud.Account, cmp.Or(form.Get("Path"), "/"), name)
		m.roles[name] = &role{arn: arn, policies: map[string]string{}}
	}
	r := m.roles[name]
	if r == nil {
		return nil
	}
	switch call.Operation {
	case "CreateRole":
		r.trustPolicy = form.Get("AssumeRolePolicyDocument")
	case "UpdateAssumeRolePolicy":
		r.trustPolicy = form.Get("PolicyDocument")
		m.iam.DeleteRole(name) // putRole skips the role if it can no longer be assumed
	case "PutRolePolicy":
		r.policies[form.Get("PolicyName")] = form.Get("PolicyDocument")
	case "DeleteRolePolicy":
		delete(r.policies, form.Get("PolicyName"))
	case "DeleteRole":
		delete(m.roles, name)
		m.iam.DeleteRole(name)
		return nil
	default:
		return nil
	}
	return m.putRole(name)
}

// putRole copies a role that a function runs as, or that trusts an account. Any other role stays unknown to the
// simulator, so an AWS service that uses it may do anything.
func (m *Mirror) putRole(name string) error {
	r := m.roles[name]
	trust, _ := iam.ParseTrustPolicy([]byte(r.trustPolicy)) // a policy that the simulator can't evaluate trusts nobody
	if !r.runsFunction && !trust.TrustsAnAccount() {
		return nil
	}
	var policies []iam.Policy
	for _, policyName := range slices.Sorted(maps.Keys(r.policies)) {
		policy, err := iam.ParsePolicy([]byte(r.policies[policyName]))
		if err != nil {
			return fmt.Errorf("role %s: %w", name, err)
		}
		policies = append(policies, policy)
	}
	m.iam.SetPolicies(name, policies)
	m.iam.PutRole(r.arn, trust)
	return nil
}
