package collect

import (
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"
	iamtypes "github.com/aws/aws-sdk-go-v2/service/iam/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/cli/doctor"
)

func (s *scan) readPermissions(service *doctor.Service) {
	service.ECS.Permissions = map[doctor.PermissionQuery]doctor.Fetched[doctor.Permission]{}
	for _, q := range s.facts.PermissionQueries(*service) {
		service.ECS.Permissions[q] = s.simulate(q)
	}
}

func (s *scan) simulate(q doctor.PermissionQuery) doctor.Fetched[doctor.Permission] {
	const action = "iam:SimulatePrincipalPolicy"
	return readOnce(s, action, q, func() doctor.Fetched[doctor.Permission] {
		in := &iam.SimulatePrincipalPolicyInput{PolicySourceArn: &q.Role, ActionNames: []string{q.Action}, ResourceArns: []string{q.Resource}}
		addContext := func(key, value string) {
			in.ContextEntries = append(in.ContextEntries, iamtypes.ContextEntry{ContextKeyName: &key, ContextKeyType: iamtypes.ContextKeyTypeEnumString, ContextKeyValues: []string{value}})
		}
		if q.Action == doctor.PassRole {
			addContext("iam:PassedToService", "ecs-tasks.amazonaws.com")
		} else {
			addContext("aws:RequestedRegion", s.facts.Account.Region)
		}
		out, err := iam.NewFromConfig(s.aws).SimulatePrincipalPolicy(s.ctx, in)
		if awsapi.HasCode(err, "NoSuchEntity") {
			return fetched(doctor.Permission{NoSuchRole: true}, action, nil)
		}
		if err != nil {
			return fetched(doctor.Permission{}, action, err)
		}
		if len(out.EvaluationResults) == 0 {
			return failed[doctor.Permission](&doctor.ReadError{Action: action, Cause: "the reply is empty"})
		}
		result := out.EvaluationResults[0]
		answer := doctor.Permission{Allowed: result.EvalDecision == iamtypes.PolicyEvaluationDecisionTypeAllowed, Conditions: result.MissingContextValues}
		for _, specific := range result.ResourceSpecificResults {
			answer.Conditions = append(answer.Conditions, specific.MissingContextValues...)
		}
		// IAM may list the missing condition keys of statements about other AWS services. Drop those keys, which can't affect
		// this action.
		own, _, _ := strings.Cut(q.Action, ":")
		answer.Conditions = slices.DeleteFunc(answer.Conditions, func(key string) bool {
			return !strings.HasPrefix(strings.ToLower(key), "aws:") && !strings.HasPrefix(strings.ToLower(key), own+":")
		})
		return fetched(answer, action, nil)
	})
}
