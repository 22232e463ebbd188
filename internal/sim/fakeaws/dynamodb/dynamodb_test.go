package dynamodb_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/sim/fakeaws/cloud"
	"github.com/cutover/cutover/internal/sim/fakeaws/dynamodb"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway"
	"github.com/cutover/cutover/internal/sim/fakeaws/gateway/upstream"
	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

type (
	doc  = map[string]any
	item = map[string]types.AttributeValue
)

const allOld = types.ReturnValuesOnConditionCheckFailureAllOld

var table = new("things")

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func encode(d doc) item    { return must(attributevalue.MarshalMap(d)) }
func key(sort string) item { return encode(doc{"p": "api", "s": sort}) }

func assertItem(t *testing.T, got item, want doc) {
	t.Helper()
	var decoded doc
	if len(got) > 0 {
		if err := attributevalue.UnmarshalMap(got, &decoded); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(want, decoded); diff != "" {
		t.Error(diff)
	}
}

func connect(c *cloud.Cloud, api wire.API) *sdk.Client {
	return sdk.New(sdk.Options{
		Region: c.Region, BaseEndpoint: new("http://127.0.0.1"), Retryer: aws.NopRetryer{},
		Credentials: credentials.NewStaticCredentialsProvider("a-test", "test", ""),
		HTTPClient:  &http.Client{Transport: gateway.New(c, map[string]wire.API{"dynamodb": api}, gateway.Options{})},
	})
}

type fixture struct {
	*sdk.Client
	t     *testing.T
	cloud *cloud.Cloud
}

func start(t *testing.T, docs ...doc) fixture {
	c := cloud.New(time.Unix(1e9, 0), 1, cloud.Facts{})
	db := fixture{connect(c, dynamodb.Embedded(c)), t, c}
	must(db.CreateTable(t.Context(), &sdk.CreateTableInput{
		TableName: table, BillingMode: types.BillingModePayPerRequest,
		AttributeDefinitions: []types.AttributeDefinition{{AttributeName: new("p"), AttributeType: "S"}, {AttributeName: new("s"), AttributeType: "S"}},
		KeySchema:            []types.KeySchemaElement{{AttributeName: new("p"), KeyType: "HASH"}, {AttributeName: new("s"), KeyType: "RANGE"}},
	}))
	if err := sdk.NewTableExistsWaiter(db).Wait(t.Context(), &sdk.DescribeTableInput{TableName: table}, time.Minute); err != nil {
		t.Fatal(err)
	}
	for _, d := range docs {
		must(db.PutItem(t.Context(), &sdk.PutItemInput{TableName: table, Item: encode(d)}))
	}
	return db
}

func (db fixture) get(sort string) item {
	return must(db.GetItem(db.t.Context(), &sdk.GetItemInput{TableName: table, Key: key(sort)})).Item
}

func TestEmptyValuesKeepTheirTypes(t *testing.T) {
	d := doc{"p": "api", "s": "a", "m": doc{}, "l": []any{}, "text": "", "no": false, "null": nil, "deep": []any{doc{"m": doc{}}}}
	db := start(t, d)
	if _, err := db.TransactWriteItems(t.Context(), &sdk.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{
		{Delete: &types.Delete{TableName: table, Key: key("missing"), ConditionExpression: new("attribute_exists(p)")}},
	}}); err == nil {
		t.Fatal("the transaction was not cancelled")
	}
	assertItem(t, db.get("a"), d)
	updated := must(db.UpdateItem(t.Context(), &sdk.UpdateItemInput{
		TableName: table, Key: key("a"), UpdateExpression: new("SET other_map = :m"),
		ExpressionAttributeValues: encode(doc{":m": doc{}}), ReturnValues: types.ReturnValueAllNew,
	}))
	d["other_map"] = doc{}
	assertItem(t, updated.Attributes, d)
	batch := must(db.BatchGetItem(t.Context(), &sdk.BatchGetItemInput{
		RequestItems: map[string]types.KeysAndAttributes{*table: {Keys: []item{key("missing"), key("a")}}},
	})).Responses[*table]
	if len(batch) != 1 {
		t.Fatalf("the batch has %d items, want 1", len(batch))
	}
	assertItem(t, batch[0], d)
	if got := db.get("missing"); got != nil {
		t.Errorf("a missing item is %v", got)
	}
}

func TestConditions(t *testing.T) {
	d := doc{"p": "api", "s": "a", "n": 10.0, "text": "abc", "m": doc{"k": "v"}}
	values := doc{":nine": 9, ":ten": 10, ":ab": "ab", ":v": "v"}
	for condition, want := range map[string]bool{
		"n > :nine": true, "n < :nine": false, "n = :ten": true, "n <> :ten": false, "n <= :ten": true,
		"n BETWEEN :nine AND :ten": true, "n IN (:nine, :ten)": true,
		"gone = :ten": false, "gone <> :ten": true, "gone < :ten": false, "NOT (gone < :ten)": true,
		"attribute_not_exists(gone) OR gone < :ten": true, "attribute_not_exists(n) OR n < :ten": false,
		"attribute_exists(m.k) AND m.k = :v": true, "attribute_exists(gone.k)": false, "gone.k = :v": false,
		"n = :ten OR n = :nine AND gone = :v": true, "(n = :ten OR n = :nine) AND gone = :v": false,
		"begins_with(#t, :ab)": true, "#t > :ab": true,
	} {
		t.Run(condition, func(t *testing.T) {
			in := &sdk.PutItemInput{TableName: table, Item: key("a"), ConditionExpression: &condition}
			used := doc{}
			for name, v := range values {
				if strings.Contains(condition, name) {
					used[name] = v
					in.ExpressionAttributeValues = encode(used)
				}
			}
			if strings.Contains(condition, "#t") {
				in.ExpressionAttributeNames = map[string]string{"#t": "text"}
			}
			_, err := start(t, d).PutItem(t.Context(), in)
			if _, failed := errors.AsType[*types.ConditionalCheckFailedException](err); want && err != nil || !want && !failed {
				t.Errorf("should hold: %v; got %v", want, err)
			}
		})
	}
}

func TestUpdateExpressions(t *testing.T) {
	db := start(t, doc{"p": "api", "s": "a", "n": 1, "old": "x", "aliased": "x", "m": doc{"k": "v", "j": "w"}, "at": 1800000000123456})
	must(db.UpdateItem(t.Context(), &sdk.UpdateItemInput{
		TableName: table, Key: key("a"),
		UpdateExpression:         new("SET n = n + :one, fresh = if_not_exists(fresh, :one), m.k = :one REMOVE #o, aliased, m.j ADD tally :one"),
		ExpressionAttributeNames: map[string]string{"#o": "old"}, ExpressionAttributeValues: encode(doc{":one": 1}),
	}))
	assertItem(t, db.get("a"), doc{"p": "api", "s": "a", "n": 2.0, "fresh": 1.0, "tally": 1.0, "m": doc{"k": 1.0}, "at": 1800000000123456.0})
}

func TestRemoveShowsInRepliesAndTransactions(t *testing.T) {
	d, left := doc{"p": "api", "s": "a", "claim": "x"}, doc{"p": "api", "s": "a"}
	for returning, want := range map[types.ReturnValue]doc{"ALL_NEW": left, "ALL_OLD": d, "UPDATED_OLD": {"claim": "x"}, "UPDATED_NEW": nil} {
		out := must(start(t, d).UpdateItem(t.Context(), &sdk.UpdateItemInput{
			TableName: table, Key: key("a"), UpdateExpression: new("REMOVE claim, never"), ReturnValues: returning,
		}))
		assertItem(t, out.Attributes, want)
	}
	db := start(t, d)
	must(db.TransactWriteItems(t.Context(), &sdk.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{
		{Update: &types.Update{TableName: table, Key: key("a"), UpdateExpression: new("REMOVE #0\n"), ExpressionAttributeNames: map[string]string{"#0": "claim"}}},
	}}))
	assertItem(t, db.get("a"), left)
}

func TestOldItemIsReturnedOnlyWhenAsked(t *testing.T) {
	d := doc{"p": "api", "s": "a", "m": doc{}}
	db, absent := start(t, d), new("attribute_not_exists(p)")
	for asked, want := range map[types.ReturnValuesOnConditionCheckFailure]doc{allOld: d, "": nil} {
		_, put := db.PutItem(t.Context(), &sdk.PutItemInput{TableName: table, Item: key("a"), ConditionExpression: absent, ReturnValuesOnConditionCheckFailure: asked})
		_, update := db.UpdateItem(t.Context(), &sdk.UpdateItemInput{TableName: table, Key: key("a"), UpdateExpression: new("REMOVE m"), ConditionExpression: absent, ReturnValuesOnConditionCheckFailure: asked})
		_, remove := db.DeleteItem(t.Context(), &sdk.DeleteItemInput{TableName: table, Key: key("a"), ConditionExpression: absent, ReturnValuesOnConditionCheckFailure: asked})
		for _, err := range []error{put, update, remove} {
			failed, ok := errors.AsType[*types.ConditionalCheckFailedException](err)
			if !ok {
				t.Fatalf("got %v, want a failed condition", err)
			}
			assertItem(t, failed.Item, want)
		}
	}
	assertItem(t, must(db.PutItem(t.Context(), &sdk.PutItemInput{TableName: table, Item: key("a"), ReturnValues: types.ReturnValueAllOld})).Attributes, d)
	assertItem(t, must(db.PutItem(t.Context(), &sdk.PutItemInput{TableName: table, Item: key("a")})).Attributes, nil)
}

func TestCancelledTransactionWritesNothingAndGivesEveryReason(t *testing.T) {
	a, b := doc{"p": "api", "s": "a", "n": 1.0}, doc{"p": "api", "s": "b", "n": 2.0}
	db := start(t, a, b)
	_, err := db.TransactWriteItems(t.Context(), &sdk.TransactWriteItemsInput{TransactItems: []types.TransactWriteItem{
		{Put: &types.Put{TableName: table, Item: key("new"), ConditionExpression: new("attribute_not_exists(p)")}},
		{Put: &types.Put{TableName: table, Item: encode(a), ConditionExpression: new("attribute_not_exists(p)"), ReturnValuesOnConditionCheckFailure: allOld}},
		{Update: &types.Update{TableName: table, Key: key("b"), UpdateExpression: new("SET n = :next"), ConditionExpression: new("n = :n"), ExpressionAttributeValues: encode(doc{":n": 1, ":next": 5})}},
		{Delete: &types.Delete{TableName: table, Key: key("c")}},
	}})
	cancelled, ok := errors.AsType[*types.TransactionCanceledException](err)
	if !ok {
		t.Fatalf("got %v, want a cancelled transaction", err)
	}
	for i, want := range []struct {
		code string
		item doc
	}{{"None", nil}, {"ConditionalCheckFailed", a}, {"ConditionalCheckFailed", nil}, {"None", nil}} {
		if got := *cancelled.CancellationReasons[i].Code; got != want.code {
			t.Errorf("reason %d is %s, want %s", i, got, want.code)
		}
		assertItem(t, cancelled.CancellationReasons[i].Item, want.item)
	}
	assertItem(t, db.get("new"), nil)
	assertItem(t, db.get("b"), b)
}

func TestTransactionTokenLastsTenMinutes(t *testing.T) {
	db := start(t)
	add := func(n int) error {
		_, err := db.TransactWriteItems(t.Context(), &sdk.TransactWriteItemsInput{ClientRequestToken: new("once"), TransactItems: []types.TransactWriteItem{
			{Update: &types.Update{TableName: table, Key: key("a"), UpdateExpression: new("ADD n :n"), ExpressionAttributeValues: encode(doc{":n": n})}},
		}})
		return err
	}
	if err := errors.Join(add(1), add(1)); err != nil {
		t.Fatal(err)
	}
	if _, ok := errors.AsType[*types.IdempotentParameterMismatchException](add(2)); !ok {
		t.Error("the token was taken for another request")
	}
	db.cloud.Advance(10 * time.Minute)
	if err := add(2); err != nil {
		t.Fatal(err)
	}
	assertItem(t, db.get("a"), doc{"p": "api", "s": "a", "n": 3.0})
}

func TestQueryPagesOnPastDeletedItems(t *testing.T) {
	for forward, want := range map[bool]string{true: "r1 r2 r3 r4 r5", false: "r5 r4 r3 r2 r1"} {
		docs := []doc{{"p": "api", "s": "active"}, {"p": "api2", "s": "r0"}, {"p": "a", "s": "r9"}}
		for _, n := range []int{3, 1, 5, 2, 4} {
			docs = append(docs, doc{"p": "api", "s": fmt.Sprint("r", n)})
		}
		db := start(t, docs...)
		var got []string
		for pages := sdk.NewQueryPaginator(db, &sdk.QueryInput{
			TableName: table, Limit: new(int32(2)), ScanIndexForward: &forward,
			KeyConditionExpression: new("p = :p AND begins_with(s, :r)"), ExpressionAttributeValues: encode(doc{":p": "api", ":r": "r"}),
		}); pages.HasMorePages(); {
			for _, found := range must(pages.NextPage(t.Context())).Items {
				got = append(got, found["s"].(*types.AttributeValueMemberS).Value)
				must(db.DeleteItem(t.Context(), &sdk.DeleteItemInput{TableName: table, Key: found}))
			}
		}
		left := must(db.Scan(t.Context(), &sdk.ScanInput{TableName: table})).Count
		if strings.Join(got, " ") != want || left != 3 {
			t.Errorf("read %v and left %d, want %s and 3", got, left, want)
		}
	}
}

func TestConcurrentConditionalWritesLoseNothing(t *testing.T) {
	db := start(t, doc{"p": "api", "s": "a", "n": 0})
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for won := 0; won < 10; {
				_, err := db.UpdateItem(t.Context(), &sdk.UpdateItemInput{
					TableName: table, Key: key("a"), UpdateExpression: new("SET n = :seen + :one"), ConditionExpression: new("n = :seen"),
					ExpressionAttributeValues: item{":seen": db.get("a")["n"], ":one": must(attributevalue.Marshal(1))},
				})
				if err == nil {
					won++
				} else if _, ok := errors.AsType[*types.ConditionalCheckFailedException](err); !ok {
					t.Error(err)
					return
				}
			}
		})
	}
	writers.Wait()
	assertItem(t, db.get("a"), doc{"p": "api", "s": "a", "n": 80.0})
}

func TestRemoteSeesOneCaller(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if got := r.Header.Get("Authorization"); !strings.Contains(got, "Credential=simulated/") {
			t.Errorf("signed as %s", got)
		}
		_, _ = io.WriteString(w, `{"Item":{"from":{"S":"afar"}}}`)
	}))
	defer server.Close()
	c := cloud.New(time.Unix(1e9, 0), 1, cloud.Facts{})
	db := fixture{connect(c, dynamodb.Remote(must(upstream.New(server.URL)))), t, c}
	assertItem(t, db.get("a"), doc{"from": "afar"})
}
