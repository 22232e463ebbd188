package e2e

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/codedeploy"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/ecs"
	ecstypes "github.com/aws/aws-sdk-go-v2/service/ecs/types"
	"github.com/aws/smithy-go"

	"github.com/cutover/cutover/internal/domain/reason"
	installation "github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/install/iam"
	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
	"github.com/cutover/cutover/internal/test/harness"
)

func TestARoleMissingFromTheConfigIsNamedAndTheReleaseGoesOnOnceItIsAdded(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, strings.Replace(harness.Settings, ", api-exec", "", 1))
	h.ExpectDenied("iam:PassRole")
	api.Push("v2")
	h.Sweep()
	h.Logged(reason.StartRefused, "iam:PassRole", "role/api-exec")
	api.IsLive("v1", api.A)

	h.Install(harness.Settings)
	h.Until("v2 is live", func() bool { return h.Record("api").Images["app"] == api.Images["v2"] })
}

func TestOnlyDeployCanStartADeploymentOrWriteWhatMakesItAct(t *testing.T) {
	h, api := installed(t, fixtures.Spec{}, harness.Settings)
	h.ExpectDenied("ecs:RegisterTaskDefinition", "codedeploy:CreateDeployment", "dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem")
	state := map[string]types.AttributeValue{
		"service": &types.AttributeValueMemberS{Value: installation.ReleasePrefix + "api"}, "entry": &types.AttributeValueMemberS{Value: "state"},
	}
	for _, function := range h.Description().Functions {
		if function.Binary == installation.BinaryDeploy {
			continue
		}
		denied := func(_ any, err error) {
			t.Helper()
			if refusal, ok := errors.AsType[smithy.APIError](err); !ok || refusal.ErrorCode() != "AccessDeniedException" {
				t.Errorf("%s got %v, want AccessDeniedException", function.Name, err)
			}
		}
		as, ctx, table := h.AWSConfig(function.Name), t.Context(), &h.Config.Name
		denied(ecs.NewFromConfig(as).RegisterTaskDefinition(ctx, &ecs.RegisterTaskDefinitionInput{Family: &api.Family, ContainerDefinitions: []ecstypes.ContainerDefinition{}}))
		denied(codedeploy.NewFromConfig(as).CreateDeployment(ctx, &codedeploy.CreateDeploymentInput{ApplicationName: &api.Application, DeploymentGroupName: &api.DeploymentGroup}))
		if function.Role == iam.SetupRole {
			// The setup function may write release state, because it moves and deletes states when the config changes.
			// Only whoever deploys the stack can invoke it.
			continue
		}
		db := dynamodb.NewFromConfig(as)
		denied(db.PutItem(ctx, &dynamodb.PutItemInput{TableName: table, Item: state}))
		denied(db.UpdateItem(ctx, &dynamodb.UpdateItemInput{TableName: table, Key: state}))
		denied(db.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: table, Key: state}))
		denied(db.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{{Put: &types.Put{TableName: table, Item: state}}}}))
	}
}

func TestEveryFunctionCanReadANetworkLoadBalancer(t *testing.T) {
	harness.UnderBothFacts(t, func(_ *testing.T, h *harness.Harness) {
		api := install(h, fixtures.Spec{NLB: true}, harness.Settings+harness.Checks)
		api.IsLive("v1", api.A)
		api.Push("v2")
		h.AdvanceUntilIdle()
		api.IsLive("v2", api.B)
		newPlan(h)
	})
}
