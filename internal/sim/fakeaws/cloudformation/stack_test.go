package cloudformation_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/sim/fakeaws/cloudformation"
	"github.com/cutover/cutover/internal/sim/fakeaws/lambda"
)

type fixture struct {
	*cloudformation.Stack
	sim      *fakeaws.Sim
	t        *testing.T
	requests []string
}

// newFixture returns an empty stack, and registers a handler that returns each custom resource's Value property as its
// physical id.
func newFixture(t *testing.T) *fixture {
	s, err := fakeaws.Start(fakeaws.Options{InMemory: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	f := &fixture{Stack: cloudformation.New(s, "test"), sim: s, t: t}
	if err := s.RegisterFunction(lambda.Function{Name: "handler", Handler: f.handle}); err != nil {
		t.Fatal(err)
	}
	return f
}

func (f *fixture) handle(ctx context.Context, payload []byte) ([]byte, error) {
	var in struct {
		RequestType, ResponseURL, StackID, RequestID, LogicalResourceID string
		PhysicalResourceID                                              string
		ResourceProperties                                              struct{ Value string }
	}
	if err := json.Unmarshal(payload, &in); err != nil || in.ResourceProperties.Value == "silent" {
		return nil, err
	}
	value, status := in.ResourceProperties.Value, "SUCCESS"
	if value == "bad" {
		status = "FAILED"
	}
	f.requests = append(f.requests, in.RequestType+" "+value)
	if in.RequestType == "Delete" {
		value, status = in.PhysicalResourceID, "SUCCESS"
	}
	body := fmt.Appendf(nil, `{"Status": %q, "Reason": "it is bad", "StackId": %q, "RequestId": %q, "LogicalResourceId": %q, "PhysicalResourceId": %q}`,
		status, in.StackID, in.RequestID, in.LogicalResourceID, value)
	put, err := http.NewRequestWithContext(ctx, http.MethodPut, in.ResponseURL, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(put)
	if err != nil {
		return nil, err
	}
	return nil, response.Body.Close()
}

func template(resources ...string) cloudformation.Deployment {
	return cloudformation.Deployment{Template: []byte(`{"Resources": {` + strings.Join(resources, ",") + `}}`)}
}

func custom(id, value string, dependsOn ...string) string {
	needs, _ := json.Marshal(dependsOn)
	return fmt.Sprintf(`%q: {"Type": "Custom::Test", "DependsOn": %s, "Properties": {"ServiceToken": "handler", "Value": %s}}`, id, needs, value)
}

func (f *fixture) expect(err error, want ...string) {
	f.t.Helper()
	if err != nil || !slices.Equal(f.requests, want) {
		f.t.Errorf("the handler was asked %q (%v), want %q", f.requests, err, want)
	}
	f.requests = nil
}

func TestResourcesComeInOrderAndOldOnesGoOnlyInTheCleanUp(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	a, kept := custom("A", `{"Fn::Sub": "${B}-${AWS::Region}"}`), custom("D", "true")
	f.expect(f.Deploy(ctx, template(a, custom("B", "1", "C"), custom("C", `"c"`), kept)), "Create c", "Create 1", "Create 1-us-east-1", "Create true")
	f.expect(f.Deploy(ctx, template(a, custom("B", "2"), kept)), "Update 2", "Update 2-us-east-1", "Delete 1-us-east-1", "Delete 1", "Delete c")
	f.expect(f.Delete(ctx), "Delete true", "Delete 2-us-east-1", "Delete 2")
}

func TestARollbackUndoesOnlyWhatTheUpdateReached(t *testing.T) {
	for updatesReplaced, undoA := range map[bool][]string{false: nil, true: {"Update a"}} {
		f, ctx := newFixture(t), t.Context()
		f.sim.Cloud.Facts.RollbackUpdatesReplaced = updatesReplaced
		f.expect(f.Deploy(ctx, template(custom("A", `"a"`), custom("C", `"c"`), custom("D", `"d"`))), "Create a", "Create c", "Create d")
		if err := f.Deploy(ctx, template(custom("A", `"a2"`), custom("B", `"b"`), custom("C", `"bad"`), custom("D", `"d2"`))); err == nil {
			t.Error("the update succeeded")
		}
		f.expect(nil, slices.Concat([]string{"Update a2", "Create b", "Update bad"}, undoA, []string{"Update c", "Delete b", "Delete a2"})...)
		f.expect(f.Delete(ctx), "Delete d", "Delete c", "Delete a")
	}
}

func TestAServiceTokenCannotChange(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	f.expect(f.Deploy(ctx, template(custom("A", `"a"`))), "Create a")
	if err := f.Deploy(ctx, template(strings.Replace(custom("A", `"a"`), "handler", "other", 1))); err == nil || !strings.Contains(err.Error(), "service token") {
		t.Errorf("the update gave %v", err)
	}
	f.expect(f.Delete(ctx), "Delete a")
}

func TestARetainedTableMustBeImported(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	d := template(custom("A", `{"Fn::Join": [" ", [{"Ref": "T"}, {"Fn::GetAtt": ["T", "Arn"]}]]}`), `"T": {"Type": "AWS::DynamoDB::Table", "DeletionPolicy": "Retain", "Properties": {
		"TableName": "kept", "BillingMode": "PAY_PER_REQUEST", "KeySchema": [{"AttributeName": "k", "KeyType": "HASH"}], "AttributeDefinitions": [{"AttributeName": "k", "AttributeType": "S"}]}}`)
	const value = "kept arn:aws:dynamodb:us-east-1:111122223333:table/kept"
	f.expect(f.Deploy(ctx, d), "Create "+value)
	f.expect(f.Delete(ctx), "Delete "+value)
	if err := f.Deploy(ctx, d); err == nil {
		t.Error("a table was created twice")
	}
	d.ImportExisting = true
	f.expect(f.Deploy(ctx, d), "Create "+value)
}

func TestABadTemplateOrResponseFailsTheDeployment(t *testing.T) {
	for resources, want := range map[string]string{
		custom("A", `"bad"`):                                      "it is bad",
		custom("A", `"silent"`):                                   "no response",
		custom("A", `{"Ref": "Gone"}`):                            "A needs Gone",
		custom("A", `{"Fn::Base64": "x"}`):                        "Fn::Base64",
		custom("A", "1", "B") + "," + custom("B", `{"Ref": "A"}`): "circular",
	} {
		if err := newFixture(t).Deploy(t.Context(), template(resources)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", resources, err, want)
		}
	}
}
