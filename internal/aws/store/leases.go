package store

import (
	"context"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
)

const (
	leaseEntry = "lease"
	planEntry  = "plan#"
	// planTTL is how long a plan is remembered as settled. An older saved plan is only assumed to change routes, and so is
	// checked.
	planTTL = 14 * 24 * time.Hour
)

// LoadLease implements guard.Store and reconcile.Store.
func (t *Table) LoadLease(ctx context.Context, service string) (release.Lease, int64, error) {
	return load[release.Lease](ctx, t, install.GuardPrefix+service, leaseEntry)
}

// SaveLease implements guard.Store.
func (t *Table) SaveLease(ctx context.Context, service string, version int64, lease release.Lease) error {
	d := document{Partition: install.GuardPrefix + service, Entry: leaseEntry}
	if until := lease.Until(); !until.IsZero() {
		d.ExpiresAt = until.Unix()
	}
	put, err := putAfter(t, version, d, lease)
	if err != nil {
		return err
	}
	_, err = t.api.PutItem(ctx, &dynamodb.PutItemInput{
		TableName: t.name, Item: put.Item, ConditionExpression: put.ConditionExpression,
		ExpressionAttributeNames: put.ExpressionAttributeNames, ExpressionAttributeValues: put.ExpressionAttributeValues,
	})
	return awsapi.Wrap(err, "write the lease of %s to table %s", service, *t.name)
}

// noLeaseCondition is the condition under which a release may be claimed.
func (t *Table) noLeaseCondition(service string, now time.Time) *types.ConditionCheck {
	return &types.ConditionCheck{
		TableName:                 t.name,
		Key:                       key(install.GuardPrefix+service, leaseEntry),
		ConditionExpression:       aws.String("attribute_not_exists(expires_at) OR expires_at <= :now"),
		ExpressionAttributeValues: item{":now": number(now.Unix())},
	}
}

// MarkSettled implements guard.Store.
func (t *Table) MarkSettled(ctx context.Context, service, plan string, at time.Time) error {
	return overwrite(ctx, t, document{Partition: install.GuardPrefix + service, Entry: planEntry + plan, ExpiresAt: at.Add(planTTL).Unix()}, at)
}

// IsSettled implements guard.Store.
func (t *Table) IsSettled(ctx context.Context, service, plan string) (bool, error) {
	stored, err := t.get(ctx, install.GuardPrefix+service, planEntry+plan)
	return stored != nil, err
}
