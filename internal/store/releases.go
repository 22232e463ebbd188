package store

import (
	"context"
	"fmt"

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
	return load[release.State](ctx, t, install.ReleasePrefix+service, stateEntry)
}

// SaveState implements reconcile.Store. The state and the releases that ended land together or not at all.
func (t *Table) SaveState(ctx context.Context, service string, version int64, decision release.Decision) error {
	partition := install.ReleasePrefix + service
	put, err := putAfter(t, version, document{Partition: partition, Entry: stateEntry}, decision.State)
	if err != nil {
		return err
	}
	writes := []types.TransactWriteItem{{Put: put}}
	if decision.Start != nil {
		writes = append(writes, types.TransactWriteItem{ConditionCheck: t.unleased(service, decision.Start.Release.ClaimedAt)})
	}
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
