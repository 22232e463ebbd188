package store

import (
	"context"
	"fmt"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/shared/record"
)

// fencingAttribute is on a record only while someone is refreshing it.
const fencingAttribute = "refreshing"

// ReadRecord implements recorder.Store.
func (t *Table) ReadRecord(ctx context.Context, service string) (*record.Record, bool, error) {
	stored, err := t.get(ctx, service, record.Entry)
	if err != nil || stored == nil {
		return nil, false, err
	}
	r, err := decodeRecord(service, stored)
	return r, stored[fencingAttribute] != nil, err
}

// ReadRecords implements recorder.Store.
func (t *Table) ReadRecords(ctx context.Context, services []config.Service) (map[string]record.Record, error) {
	items, err := t.getEach(ctx, "", services, record.Entry)
	records := map[string]record.Record{}
	for service, stored := range items {
		if r, err := decodeRecord(service, stored); err == nil && stored[fencingAttribute] == nil {
			records[service] = *r
		}
	}
	return records, err
}

// SetFencingToken implements recorder.Store.
func (t *Table) SetFencingToken(ctx context.Context, service, token string) (*record.Record, error) {
	out, err := t.api.UpdateItem(ctx, &dynamodb.UpdateItemInput{
		TableName:        t.name,
		Key:              key(service, record.Entry),
		UpdateExpression: aws.String("SET #token = :token"),
		// Otherwise this would create an item with no attributes for a plan to read.
		ConditionExpression:       aws.String("attribute_exists(#entry)"),
		ExpressionAttributeNames:  map[string]string{"#token": fencingAttribute, "#entry": record.SortKey},
		ExpressionAttributeValues: item{":token": text(token)},
		ReturnValues:              types.ReturnValueAllNew,
	})
	if awsapi.HasCode(err, "ConditionalCheckFailedException") {
		return nil, nil
	}
	if err != nil {
		return nil, awsapi.Wrap(err, "open the record of %s in table %s", service, *t.name)
	}
	return decodeRecord(service, out.Attributes)
}

// WriteRecord implements recorder.Store.
func (t *Table) WriteRecord(ctx context.Context, r record.Record, token string) error {
	stored, err := attributevalue.MarshalMap(r)
	if err != nil {
		return fmt.Errorf("encode the record of %s: %w", r.Service, err)
	}
	stored[record.SortKey] = text(record.Entry)
	put := &dynamodb.PutItemInput{
		TableName:                t.name,
		Item:                     stored,
		ConditionExpression:      aws.String("attribute_not_exists(#entry)"),
		ExpressionAttributeNames: map[string]string{"#entry": record.SortKey},
	}
	if token != "" {
		put.ConditionExpression = aws.String("#token = :token")
		put.ExpressionAttributeNames = map[string]string{"#token": fencingAttribute}
		put.ExpressionAttributeValues = item{":token": text(token)}
	}
	_, err = t.api.PutItem(ctx, put)
	return awsapi.Wrap(err, "write the record of %s to table %s", r.Service, *t.name)
}

// DeleteRecord implements recorder.Remover.
func (t *Table) DeleteRecord(ctx context.Context, service string) error {
	_, err := t.api.DeleteItem(ctx, &dynamodb.DeleteItemInput{TableName: t.name, Key: key(service, record.Entry)})
	return awsapi.Wrap(err, "delete the record of %s from table %s", service, *t.name)
}

// decodeRecord treats a garbled record as an empty one, which is then replaced. Failing would freeze the record for good.
func decodeRecord(service string, stored item) (*record.Record, error) {
	if err := checkFormat(stored, record.Format); err != nil {
		return nil, fmt.Errorf("decode the record of %s: %w", service, err)
	}
	var r record.Record
	if err := attributevalue.UnmarshalMap(stored, &r); err != nil {
		r = record.Record{Service: service, Version: numberOf(stored, "version")}
	}
	return &r, nil
}
