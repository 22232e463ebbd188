package preflight

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/arn"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/ssm"
	ssmtypes "github.com/aws/aws-sdk-go-v2/service/ssm/types"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/reachability"
	"github.com/cutover/cutover/internal/install"
)

// Presence reports whether a dependency exists. It uses only calls that reveal neither a secret's value nor a function's
// environment. The returned action is the IAM name of the last call that it made.
func (c Client) Presence(ctx context.Context, d reachability.Dependency) (presence reachability.Presence, action string, err error) {
	lookUp := secretPresence
	switch d.Kind {
	case reachability.Parameter:
		lookUp = parameterPresence
	case reachability.Function:
		lookUp = functionPresence
	}
	presence, action, err = lookUp(ctx, awsapi.InRegionOf(c.cfg, d.Name), d.Name)
	switch {
	case awsapi.HasCode(err, "ResourceNotFoundException"), awsapi.HasCode(err, "InvalidResourceId"):
		return reachability.Absent, action, nil
	case err != nil:
		return reachability.Unknown, action, awsapi.Wrap(err, "look for the %s %s", d.Kind, d.Name)
	}
	return presence, action, nil
}

func secretPresence(ctx context.Context, cfg aws.Config, name string) (reachability.Presence, string, error) {
	const action = "secretsmanager:DescribeSecret"
	out, err := secretsmanager.NewFromConfig(cfg).DescribeSecret(ctx, &secretsmanager.DescribeSecretInput{SecretId: &name})
	if err == nil && out.DeletedDate != nil {
		return reachability.ScheduledForDeletion, action, nil
	}
	return reachability.Present, action, err
}

// parameterPresence calls ListTagsForResource, because IAM can't restrict DescribeParameters to certain names.
// ListTagsForResource takes no ARN, so it works only for a parameter in the caller's own account.
func parameterPresence(ctx context.Context, cfg aws.Config, name string) (reachability.Presence, string, error) {
	if parsed, err := arn.Parse(name); err == nil {
		caller, err := sts.NewFromConfig(cfg).GetCallerIdentity(ctx, nil)
		if err != nil || aws.ToString(caller.Account) != parsed.AccountID {
			return reachability.Unknown, "sts:GetCallerIdentity", err
		}
		if name = strings.TrimPrefix(parsed.Resource, "parameter/"); strings.Contains(name, "/") {
			name = "/" + name
		}
	}
	// Names under /aws/ are AWS's public parameters and references to Secrets Manager, which the account doesn't own.
	if strings.HasPrefix(name, "/aws/") {
		return reachability.Unknown, "", nil
	}
	_, err := ssm.NewFromConfig(cfg).ListTagsForResource(ctx, &ssm.ListTagsForResourceInput{ResourceType: ssmtypes.ResourceTypeForTaggingParameter, ResourceId: &name})
	return reachability.Present, "ssm:ListTagsForResource", err
}

// functionPresence checks the function or its alias. It doesn't check a numbered version, because every call that describes a
// version also reveals the environment.
func functionPresence(ctx context.Context, cfg aws.Config, reference string) (reachability.Presence, string, error) {
	name, alias := install.SplitFunction(reference)
	if alias != "" {
		_, err := lambda.NewFromConfig(cfg).GetAlias(ctx, &lambda.GetAliasInput{FunctionName: &name, Name: &alias})
		return reachability.Present, "lambda:GetAlias", err
	}
	_, err := lambda.NewFromConfig(cfg).GetFunctionConcurrency(ctx, &lambda.GetFunctionConcurrencyInput{FunctionName: &name})
	return reachability.Present, "lambda:GetFunctionConcurrency", err
}
