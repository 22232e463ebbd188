package store

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/shared/record"
)

// privateFormat is the format of every item but the public record, which has record.Format. Raise it when a release
// stores something that an older one must not drop: the older one then refuses the item.
const privateFormat = 1

// document is the form of every private item: a JSON body, and what conditions and expiry need.
type document struct {
	Partition string `dynamodbav:"service"`
	Entry     string `dynamodbav:"entry"`
	Format    int    `dynamodbav:"format"`
	Version   int64  `dynamodbav:"version,omitempty"`
	ExpiresAt int64  `dynamodbav:"expires_at,omitempty"`
	Body      string `dynamodbav:"body"`
}

func encode[T any](d document, body T) (item, error) {
	data, err := json.Marshal(body)
	if err != nil {
		return nil, fmt.Errorf("encode %s/%s: %w", d.Partition, d.Entry, err)
	}
	d.Format, d.Body = privateFormat, string(data)
	return attributevalue.MarshalMap(d)
}

// decode returns no part of a body that it can't read whole.
func decode[T any](stored item) (body T, version int64, err error) {
	var d document
	if err = checkFormat(stored, privateFormat); err == nil {
		err = attributevalue.UnmarshalMap(stored, &d)
	}
	if err == nil {
		err = json.Unmarshal([]byte(d.Body), &body)
	}
	if err != nil {
		var none T
		return none, 0, fmt.Errorf("decode %s/%s: %w", textOf(stored, record.PartitionKey), textOf(stored, record.SortKey), err)
	}
	return body, d.Version, nil
}

// load returns a document's body and version, which are zero where it doesn't exist.
func load[T any](ctx context.Context, t *Table, partition, entry string) (body T, version int64, err error) {
	stored, err := t.get(ctx, partition, entry)
	if err != nil || stored == nil {
		return body, 0, err
	}
	return decode[T](stored)
}

// queryItems returns a partition's items, in the order of their entries.
func (t *Table) queryItems(ctx context.Context, partition string) ([]item, error) {
	pages := dynamodb.NewQueryPaginator(t.api, &dynamodb.QueryInput{
		TableName: t.name, ConsistentRead: aws.Bool(true), KeyConditionExpression: aws.String("#partition = :partition"),
		ExpressionAttributeNames: map[string]string{"#partition": record.PartitionKey}, ExpressionAttributeValues: item{":partition": text(partition)},
	})
	items, err := awsapi.Collect(ctx, pages, func(page *dynamodb.QueryOutput) []item { return page.Items })
	return items, awsapi.Wrap(err, "read %s from table %s", partition, *t.name)
}

// query returns the bodies of a partition's items, in the order of their entries.
func query[T any](ctx context.Context, t *Table, partition string) ([]T, error) {
	items, err := t.queryItems(ctx, partition)
	if err != nil {
		return nil, err
	}
	var all []T
	for _, stored := range items {
		body, _, err := decode[T](stored)
		if err != nil {
			return nil, err
		}
		all = append(all, body)
	}
	return all, nil
}

// overwrite writes a document whatever was there.
func overwrite[T any](ctx context.Context, t *Table, d document, body T) error {
	stored, err := encode(d, body)
	if err == nil {
		_, err = t.api.PutItem(ctx, &dynamodb.PutItemInput{TableName: t.name, Item: stored})
	}
	return awsapi.Wrap(err, "write %s/%s to table %s", d.Partition, d.Entry, *t.name)
}

// putAfter writes a document only if it is still at the version that was loaded.
func putAfter[T any](t *Table, version int64, d document, body T) (*types.Put, error) {
	d.Version = version + 1
	stored, err := encode(d, body)
	put := &types.Put{
		TableName:                t.name,
		Item:                     stored,
		ConditionExpression:      aws.String("attribute_not_exists(#version)"),
		ExpressionAttributeNames: map[string]string{"#version": "version"},
	}
	if version > 0 {
		put.ConditionExpression = aws.String("#version = :version")
		put.ExpressionAttributeValues = item{":version": number(version)}
	}
	return put, err
}
