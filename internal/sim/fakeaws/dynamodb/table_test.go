package dynamodb_test

import (
	"fmt"
	"strings"
	"testing"

	sdk "github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
)

func TestTimeToLiveCannotBeEnabledTwice(t *testing.T) {
	db := start(t)
	enable := &sdk.UpdateTimeToLiveInput{TableName: table, TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: new("expires"), Enabled: new(true)}}
	must(db.UpdateTimeToLive(t.Context(), enable))
	if got := must(db.DescribeTimeToLive(t.Context(), &sdk.DescribeTimeToLiveInput{TableName: table})).TimeToLiveDescription; got.TimeToLiveStatus != "ENABLED" {
		t.Errorf("time to live is %s", got.TimeToLiveStatus)
	}
	if _, err := db.UpdateTimeToLive(t.Context(), enable); err == nil || !strings.Contains(err.Error(), "already enabled") {
		t.Errorf("the second call gives %v", err)
	}
}

func TestAQueryPageEndsAtOneMegabyte(t *testing.T) {
	var docs []doc
	for i := range 6 {
		docs = append(docs, doc{"p": "api", "s": fmt.Sprint(i), "text": strings.Repeat("x", 300<<10)})
	}
	var lengths []int
	for pages := sdk.NewQueryPaginator(start(t, docs...), &sdk.QueryInput{
		TableName: table, KeyConditionExpression: new("p = :p"), ExpressionAttributeValues: encode(doc{":p": "api"}),
	}); pages.HasMorePages(); {
		lengths = append(lengths, len(must(pages.NextPage(t.Context())).Items))
	}
	if fmt.Sprint(lengths) != "[4 2]" {
		t.Errorf("the pages have %v items, want [4 2]", lengths)
	}
}

func TestAttributeUpdatesPutAndDeleteAttributes(t *testing.T) {
	db := start(t, doc{"p": "api", "s": "1", "kept": "a", "deleted": "b"})
	must(db.UpdateItem(t.Context(), &sdk.UpdateItemInput{TableName: table, Key: key("1"), AttributeUpdates: map[string]types.AttributeValueUpdate{
		"added": {Action: "PUT", Value: &types.AttributeValueMemberS{Value: "c"}}, "deleted": {Action: "DELETE"},
	}}))
	got := must(db.GetItem(t.Context(), &sdk.GetItemInput{TableName: table, Key: key("1")})).Item
	assertItem(t, got, doc{"p": "api", "s": "1", "kept": "a", "added": "c"})
}
