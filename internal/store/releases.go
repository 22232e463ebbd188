package store

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/shared/record"
)

const (
	stateEntry   = "state"
	releaseEntry = "release#"
)

// LoadState implements reconcile.Store.
func (t *Table) LoadState(ctx context.Context, service string) (release.State, int64, error) {
	stored, err := t.get(ctx, install.ReleasePrefix+service, stateEntry)
	if err != nil || stored == nil {
		return release.State{}, 0, err
	}
	state, d, err := decode[release.State](stored)
	return state, d.Version, err
}

// SaveState implements reconcile.Store. The state and the releases that ended land together or not at all.
func (t *Table) SaveState(ctx context.Context, service string, version int64, decision release.Decision) error {
	partition := install.ReleasePrefix + service
	state, err := encode(document{Partition: partition, Entry: stateEntry, Version: version + 1}, decision.State)
	if err != nil {
		return err
	}
	put := &types.Put{
		TableName:                t.name,
		Item:                     state,
		ConditionExpression:      aws.String("attribute_not_exists(#version)"),
		ExpressionAttributeNames: map[string]string{"#version": "version"},
	}
	if version > 0 {
		put.ConditionExpression = aws.String("#version = :version")
		put.ExpressionAttributeValues = item{":version": &types.AttributeValueMemberN{Value: strconv.FormatInt(version, 10)}}
	}
	writes := []types.TransactWriteItem{{Put: put}}
	for _, ended := range decision.Ended {
		// Padded, so that entries sort by number.
		entry, err := encode(document{Partition: partition, Entry: fmt.Sprintf("%s%010d", releaseEntry, ended.Number)}, ended)
		if err != nil {
			return err
		}
		writes = append(writes, types.TransactWriteItem{Put: &types.Put{TableName: t.name, Item: entry}})
	}
	_, err = t.api.TransactWriteItems(ctx, &dynamodb.TransactWriteItemsInput{TransactItems: writes})
	return awsapi.Wrap(err, "write the state of %s to table %s", service, *t.name)
}

// History returns a service's ended releases, oldest first.
func (t *Table) History(ctx context.Context, service string) ([]release.Release, error) {
	pages := dynamodb.NewQueryPaginator(t.api, &dynamodb.QueryInput{
		TableName:                 t.name,
		ConsistentRead:            aws.Bool(true),
		KeyConditionExpression:    aws.String("#partition = :partition AND begins_with(#entry, :prefix)"),
		ExpressionAttributeNames:  map[string]string{"#partition": record.PartitionKey, "#entry": record.SortKey},
		ExpressionAttributeValues: item{":partition": text(install.ReleasePrefix + service), ":prefix": text(releaseEntry)},
	})
	var history []release.Release
	for pages.HasMorePages() {
		page, err := pages.NextPage(ctx)
		if err != nil {
			return nil, awsapi.Wrap(err, "read the history of %s from table %s", service, *t.name)
		}
		for _, stored := range page.Items {
			ended, _, err := decode[release.Release](stored)
			if err != nil {
				return nil, err
			}
			history = append(history, ended)
		}
	}
	return history, nil
}
