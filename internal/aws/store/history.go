package store

import (
	"context"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"

	"github.com/cutover/cutover/internal/aws/awsapi"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/install"
	"github.com/cutover/cutover/shared/record"
)

// storedRelease is a release as the history stores it.
type storedRelease struct {
	release.Release
	// NamedAt is when the service got the name that the release is stored under, or zero for its first name.
	NamedAt time.Time `json:"named_at,omitzero"`
}

func namedAt(formerly []release.FormerName) time.Time {
	if len(formerly) == 0 {
		return time.Time{}
	}
	return formerly[len(formerly)-1].LeftAt
}

// namePeriod is a time in which the service had one name. Its releases go up to a number.
type namePeriod struct {
	name  string
	upTo  int
	since time.Time
}

// owns reports whether a release belongs to this service, and not to another that had the name before it.
func (p namePeriod) owns(r storedRelease) bool {
	return r.Number <= p.upTo && (p.since.IsZero() || p.since.Equal(r.NamedAt))
}

// periodsOf returns the service's name periods, the oldest first. If two hold the same release, the later copy is the newer.
func periodsOf(service string, formerly []release.FormerName) (all []namePeriod) {
	for i, former := range formerly {
		all = append(all, namePeriod{former.Name, former.UpTo, namedAt(formerly[:i])})
	}
	return append(all, namePeriod{service, math.MaxInt32, namedAt(formerly)})
}

// Release implements reconcile.Store.
func (t *Table) Release(ctx context.Context, service string, number int) (*release.Release, error) {
	state, _, err := t.LoadState(ctx, service)
	if err != nil {
		return nil, err
	}
	for _, p := range slices.Backward(periodsOf(service, state.FormerNames)) {
		ended, _, err := load[*storedRelease](ctx, t, install.ReleasePrefix+p.name, numbered(number))
		if err != nil {
			return nil, err
		}
		if ended != nil && p.owns(*ended) {
			return &ended.Release, nil
		}
	}
	return nil, nil
}

// History returns a service's ended releases, oldest first.
func (t *Table) History(ctx context.Context, service string) ([]release.Release, error) {
	state, _, err := t.LoadState(ctx, service)
	if err != nil {
		return nil, err
	}
	all, err := t.Latest(ctx, service, state.FormerNames, math.MaxInt, math.MaxInt)
	slices.Reverse(all)
	return all, err
}

// Latest implements query.Store.
func (t *Table) Latest(ctx context.Context, service string, formerly []release.FormerName, upTo, limit int) ([]release.Release, error) {
	found := map[int]release.Release{}
	var numbers []int
	for _, p := range slices.Backward(periodsOf(service, formerly)) {
		// Once the limit is reached, an earlier name matters only for numbers above the lowest that was found.
		from, to := 1, min(upTo, p.upTo)
		if len(numbers) == limit {
			from = numbers[0] + 1
		}
		if from > to {
			continue
		}
		ended, err := t.between(ctx, p, from, to, limit)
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

// between returns a period's latest releases within a range of numbers.
func (t *Table) between(ctx context.Context, p namePeriod, from, to, limit int) ([]release.Release, error) {
	partition := install.ReleasePrefix + p.name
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
			ended, _, err := decode[storedRelease](stored)
			if err != nil {
				return nil, err
			}
			if p.owns(ended) {
				all = append(all, ended.Release)
			}
		}
		if in.ExclusiveStartKey = page.LastEvaluatedKey; len(in.ExclusiveStartKey) == 0 {
			break
		}
	}
	return all, nil
}
