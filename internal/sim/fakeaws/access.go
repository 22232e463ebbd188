package fakeaws

import (
	"fmt"

	"github.com/cutover/cutover/internal/sim/fakeaws/ec2"
	"github.com/cutover/cutover/internal/sim/fakeaws/iam"
)

// PutRole creates an IAM role with one policy document. If the role exists, its policies are replaced.
func (s *Sim) PutRole(name, policyDocument string) error {
	policy, err := iam.ParsePolicy([]byte(policyDocument))
	if err != nil {
		return fmt.Errorf("role %s: %w", name, err)
	}
	s.IAM.SetPolicies(name, []iam.Policy{policy})
	return nil
}

// PutSecurityGroup adds an EC2 security group, or replaces the group that has the same id.
func (s *Sim) PutSecurityGroup(group ec2.SecurityGroup) {
	defer s.lock()()
	s.EC2.PutSecurityGroup(group)
}

// PutSubnet adds a subnet, or replaces the subnet that has the same id.
func (s *Sim) PutSubnet(id, cidr string) {
	defer s.lock()()
	s.EC2.PutSubnet(id, cidr)
}
