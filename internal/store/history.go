package store

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/internal/platform/awsapi"
	"github.com/cutover/cutover/internal/release"
	"github.com/cutover/cutover/shared/record"
)

// Latest implements inquiry.Store.
func (t *Table) Latest(ctx context.Context, service string, formerly []release.FormerName, upTo, limit int) ([]release.Release, error) {
	found := map[int]release.Release{}
	var numbers []int
	for _, name := range slices.Backward(append(slices.Clip(formerly), release.FormerName{Name: service, UpTo: math.MaxInt32})) {
		// An earlier name matters only for numbers above the last that has made the cut.
		from, to := 1, min(upTo, name.UpTo)
		if len(numbers) == limit {
			from = numbers[0] + 1
		}
		if from > to {
			continue
		}
		ended, err := t.between(ctx, name.Name, from, to, limit)
		if err != nil {
			return nil, err
		}
		for _, r := range ended {
			if _, newer := found[r.Number]; !newer {
				found[r.Number] = r
			}
		}
		numbers = slices.Sorted(maps.Keys(found))
		numbers = numbers[max(0, len(numbers)-limit):]
	}
	var latest []release.Release
	for _, number := range slices.Backward(numbers) {
		latest = append(latest, found[number])
	}
	return latest, nil
}

// between returns the last of the releases that are stored under one name, from one number to another.
func (t *Table) between(ctx context.Context, name string, from, to, limit int) ([]release.Release, error) {
	partition := install.ReleasePrefix + name
	in := &dynamodb.QueryInput{
		TableName: t.name, ConsistentRead: aws.Bool(true), ScanIndexForward: aws.Bool(false),
		KeyConditionExpression:    aws.String("#partition = :partition AND #entry BETWEEN :from AND :to"),
		ExpressionAttributeNames:  map[string]string{"#partition": record.PartitionKey, "#entry": record.SortKey},
		ExpressionAttributeValues: item{":partition": text(partition), ":from": text(numbered(from)), ":to": text(numbered(to))},
	}
	var all []release.Release
	for len(all) < limit {
		in.Limit = aws.Int32(int32(min(limit-len(all), math.MaxInt32)))
		page, err := t.api.Query(ctx, in)
		if err != nil {
			return nil, awsapi.Wrap(err, "read %s from table %s", partition, *t.name)
		}
		for _, stored := range page.Items {
			ended, _, err := decode[release.Release](stored)
			if err != nil {
				return nil, err
			}
			all = append(all, ended)
		}
		if in.ExclusiveStartKey = page.LastEvaluatedKey; len(in.ExclusiveStartKey) == 0 {
			break
		}
	}
	return all, nil
}
