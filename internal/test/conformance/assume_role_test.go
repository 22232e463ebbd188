//go:build conformance

package conformance

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cutover/cutover/internal/sim/fakeaws"
)

func TestIAMSimulateAgreesOnWhoMayAssumeARole(t *testing.T) {
	t.Parallel()
	s, err := fakeaws.Start(fakeaws.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	log := newDecisionLog()
	s.IAM.Watch(log.add)
	const (
		account  = "arn:aws:iam::111122223333:"
		target   = account + "role/cutover/prod/api"
		byLambda = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}]}`
		trust    = `{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"AWS": "` + account + `root"}, "Condition": {
			"ArnEquals": {"aws:PrincipalArn": ["` + account + `role/functions/deploy", "` + account + `role/functions/unpermitted"]},
			"StringEquals": {"sts:ExternalId": "api", "sts:RoleSessionName": "deploy"}}}]}`
	)
	allow := func(action string) string {
		return fmt.Sprintf(`{"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": %q, "Resource": "*"}]}`, action)
	}
	err = s.PutAssumableRole(target, trust, allow("ec2:DescribeImages"))
	for name, action := range map[string]string{"deploy": "sts:AssumeRole", "untrusted": "sts:AssumeRole", "unpermitted": "ec2:DescribeImages"} {
		err = errors.Join(err, s.PutAssumableRole(account+"role/functions/"+name, byLambda, allow(action)))
		s.IAM.Assume(name, name)
	}
	if err != nil {
		t.Fatal(err)
	}
	assume := func(caller, role, session, externalID string) *ec2.Client {
		config := s.AWSConfig(caller)
		config.Credentials = stscreds.NewAssumeRoleProvider(sts.NewFromConfig(config), role, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID = session, &externalID
		})
		return ec2.NewFromConfig(config)
	}
	assertDenied := func(caller, role, session, externalID string) {
		t.Helper()
		if _, err := assume(caller, role, session, externalID).DescribeImages(t.Context(), nil); !strings.Contains(fmt.Sprint(err), "perform: sts:AssumeRole") {
			t.Errorf("%s assuming %s as %s with %s gives %v", caller, role, session, externalID, err)
		}
	}

	session := assume("deploy", target, "deploy", "api")
	if _, err := session.DescribeImages(t.Context(), nil); err != nil {
		t.Error(err)
	}
	if _, err := session.DescribeInstances(t.Context(), nil); !strings.Contains(fmt.Sprint(err), "assumed-role/api/deploy is not authorized") {
		t.Errorf("a call that the role doesn't allow gives %v", err)
	}
	for _, caller := range []string{"untrusted", "unpermitted", "owner"} {
		assertDenied(caller, target, "deploy", "api")
	}
	assertDenied("deploy", target, "other", "api")
	assertDenied("deploy", target, "deploy", "other")
	assertDenied("deploy", account+"role/api", "deploy", "api")
	assertDenied("deploy", account+"role/functions/untrusted", "deploy", "api")
	s.DeleteRole("api")
	assertDenied("deploy", target, "deploy", "api")
	if err := log.verify(); err != nil {
		t.Error(err)
	}
}
