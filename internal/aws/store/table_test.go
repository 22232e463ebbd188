package store_test

import (
	"errors"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/lib/fault"
	"github.com/cutover/cutover/internal/sim/fakeaws"
)

var (
	// dynamoDBURL is empty for the embedded emulator.
	dynamoDBURL string
	tables      atomic.Int64

	noon = time.Date(2030, 1, 1, 12, 0, 0, 0, time.UTC)
)

const (
	day     = 24 * time.Hour
	writers = 8
)

type item = map[string]types.AttributeValue

func text(s string) types.AttributeValue { return &types.AttributeValueMemberS{Value: s} }

func number(n int64) types.AttributeValue {
	return &types.AttributeValueMemberN{Value: strconv.FormatInt(n, 10)}
}

// table is a store, with direct access to its DynamoDB items.
type table struct {
	*store.Table
	t    *testing.T
	cfg  aws.Config
	db   *dynamodb.Client
	name string
}

func newTable(t *testing.T) table {
	t.Helper()
	account, err := fakeaws.Start(fakeaws.Options{InMemory: true, DynamoDBURL: dynamoDBURL})
	check(t, err)
	t.Cleanup(account.Close)
	cfg, name := account.AWSConfig("store"), fmt.Sprint("cutover-", tables.Add(1))
	db := dynamodb.NewFromConfig(cfg)
	_, err = db.CreateTable(t.Context(), &dynamodb.CreateTableInput{
		TableName: &name, BillingMode: types.BillingModePayPerRequest,
		KeySchema: []types.KeySchemaElement{
			{AttributeName: new("service"), KeyType: types.KeyTypeHash},
			{AttributeName: new("entry"), KeyType: types.KeyTypeRange},
		},
		AttributeDefinitions: []types.AttributeDefinition{
			{AttributeName: new("service"), AttributeType: types.ScalarAttributeTypeS},
			{AttributeName: new("entry"), AttributeType: types.ScalarAttributeTypeS},
		},
	})
	check(t, err)
	return table{store.New(cfg, name), t, cfg, db, name}
}

func (s table) get(partition, entry string) item {
	s.t.Helper()
	out, err := s.db.GetItem(s.t.Context(), &dynamodb.GetItemInput{
		TableName: &s.name, Key: item{"service": text(partition), "entry": text(entry)}, ConsistentRead: new(true),
	})
	check(s.t, err)
	if len(out.Item) == 0 {
		s.t.Fatalf("there is no item %s/%s", partition, entry)
	}
	return out.Item
}

func (s table) put(stored item) {
	s.t.Helper()
	_, err := s.db.PutItem(s.t.Context(), &dynamodb.PutItemInput{TableName: &s.name, Item: stored})
	check(s.t, err)
}

// alter sets an attribute directly, bypassing the store.
func (s table) alter(partition, entry, attribute string, value types.AttributeValue) {
	s.t.Helper()
	stored := s.get(partition, entry)
	stored[attribute] = value
	s.put(stored)
}

// expiry returns when DynamoDB may delete the item, or zero for never.
func (s table) expiry(partition, entry string) time.Time {
	s.t.Helper()
	switch at := s.get(partition, entry)["expires_at"].(type) {
	case nil:
	case *types.AttributeValueMemberN:
		seconds, err := strconv.ParseInt(at.Value, 10, 64)
		check(s.t, err)
		return time.Unix(seconds, 0)
	default:
		s.t.Fatalf("expires_at of %s/%s is a %T, which DynamoDB ignores", partition, entry, at)
	}
	return time.Time{}
}

func services(names ...string) []config.Service {
	all := make([]config.Service, len(names))
	for i, name := range names {
		all[i].Name = name
	}
	return all
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func conflicts(t *testing.T, what string, err error) {
	t.Helper()
	if !errors.Is(err, fault.ErrConflict) {
		t.Errorf("%s gave %v, want a conflict", what, err)
	}
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// race runs several writers at once, and returns the writers that got no conflict.
func race(t *testing.T, write func(writer int) error) (winners []int) {
	t.Helper()
	var group sync.WaitGroup
	errs, start := make([]error, writers), make(chan struct{})
	for writer := range writers {
		group.Go(func() {
			<-start
			errs[writer] = write(writer)
		})
	}
	close(start)
	group.Wait()
	for writer, err := range errs {
		if err == nil {
			winners = append(winners, writer)
		} else if !errors.Is(err, fault.ErrConflict) {
			t.Fatal(err)
		}
	}
	return winners
}

func soleWinner(t *testing.T, write func(writer int) error) int {
	t.Helper()
	winners := race(t, write)
	if len(winners) != 1 {
		t.Fatalf("the writes of %v went through, want exactly one", winners)
	}
	return winners[0]
}
