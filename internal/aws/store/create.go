package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/lib/fault"
)

// Ensure creates the table unless it exists, and gives it its settings. It fails with fault.ErrBusy while DynamoDB is still
// creating it, and is then to be called again.
func (t *Table) Ensure(ctx context.Context, spec install.Table, tags map[string]string) error {
	keys := []types.KeySchemaElement{{AttributeName: &spec.PartitionKey, KeyType: types.KeyTypeHash}, {AttributeName: &spec.SortKey, KeyType: types.KeyTypeRange}}
	out, err := t.api.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: t.name})
	if awsapi.HasCode(err, "ResourceNotFoundException") {
		if err = t.create(ctx, spec, keys); err == nil {
			out, err = t.api.DescribeTable(ctx, &dynamodb.DescribeTableInput{TableName: t.name})
		}
	}
	switch {
	case awsapi.HasCode(err, "ResourceNotFoundException"), err == nil && out.Table.TableStatus == types.TableStatusCreating:
		return fmt.Errorf("table %s is still being created: %w", *t.name, fault.ErrBusy)
	case err != nil:
		return awsapi.Wrap(err, "create table %s", *t.name)
	case !slices.EqualFunc(keys, out.Table.KeySchema, func(a, b types.KeySchemaElement) bool { return *a.AttributeName == aws.ToString(b.AttributeName) }):
		return fmt.Errorf("the account has a table %s that is not cutover's, so give the installation another name: %w", *t.name, fault.ErrRefused)
	}
	err = errors.Join(t.enableExpiry(ctx, spec.TTLAttribute), t.enableRecovery(ctx, spec.PointInTimeRecovery), t.tag(ctx, out.Table.TableArn, tags))
	if awsapi.HasCode(err, "ContinuousBackupsUnavailableException") || awsapi.HasCode(err, "ResourceInUseException") {
		return fmt.Errorf("table %s is not ready for its settings: %w", *t.name, fault.ErrBusy)
	}
	return awsapi.Wrap(err, "set up table %s", *t.name)
}

func (t *Table) create(ctx context.Context, spec install.Table, keys []types.KeySchemaElement) error {
	in := &dynamodb.CreateTableInput{
		TableName: t.name, KeySchema: keys, BillingMode: types.BillingModePayPerRequest,
		SSESpecification: &types.SSESpecification{Enabled: aws.Bool(true)}, DeletionProtectionEnabled: &spec.DeletionProtection,
	}
	for _, key := range keys {
		in.AttributeDefinitions = append(in.AttributeDefinitions, types.AttributeDefinition{AttributeName: key.AttributeName, AttributeType: types.ScalarAttributeTypeS})
	}
	_, err := t.api.CreateTable(ctx, in)
	return err
}

// enableExpiry asks first, because DynamoDB refuses to enable it twice.
func (t *Table) enableExpiry(ctx context.Context, attribute string) error {
	out, err := t.api.DescribeTimeToLive(ctx, &dynamodb.DescribeTimeToLiveInput{TableName: t.name})
	if err != nil || out.TimeToLiveDescription.TimeToLiveStatus != types.TimeToLiveStatusDisabled {
		return err
	}
	_, err = t.api.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
		TableName: t.name, TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: &attribute, Enabled: aws.Bool(true)},
	})
	return err
}

func (t *Table) enableRecovery(ctx context.Context, enabled bool) error {
	_, err := t.api.UpdateContinuousBackups(ctx, &dynamodb.UpdateContinuousBackupsInput{
		TableName: t.name, PointInTimeRecoverySpecification: &types.PointInTimeRecoverySpecification{PointInTimeRecoveryEnabled: &enabled},
	})
	return err
}

func (t *Table) tag(ctx context.Context, arn *string, tags map[string]string) (err error) {
	in := &dynamodb.TagResourceInput{ResourceArn: arn}
	for key, value := range tags {
		in.Tags = append(in.Tags, types.Tag{Key: &key, Value: &value})
	}
	if len(tags) > 0 {
		_, err = t.api.TagResource(ctx, in)
	}
	return err
}
