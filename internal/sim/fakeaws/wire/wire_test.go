package wire_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/cutover/cutover/internal/sim/fakeaws/wire"
)

func serve(api wire.API, target, body string) wire.Reply {
	call := &wire.Call{Service: "toy", Request: httptest.NewRequest(http.MethodPost, "/", nil), Body: []byte(body)}
	call.Request.Header.Set("X-Amz-Target", target)
	call.Operation = api.Operation(call)
	return api.Serve(call)
}

func expect(t *testing.T, got wire.Reply, status int, part string) {
	t.Helper()
	if got.Status != status || !strings.Contains(string(got.Body), part) {
		t.Errorf("got %d %s\nwant %d with %s", got.Status, got.Body, status, part)
	}
}

type paging struct{ Marker string }

type item struct {
	ID     string `xml:"Id"`
	Weight *int
}

type order struct {
	paging
	ARN           string `query:"OrderArn"`
	Rush          bool
	Items         wire.List[item]
	Empty, Absent []string
}

func TestQueryDecodesAForm(t *testing.T) {
	api := wire.NewQuery(new(sync.Mutex), "urn:toy")
	var got order
	wire.HandleQuery(api, "Put", func(in order) (struct{}, error) { got = in; return struct{}{}, nil })

	expect(t, serve(api, "", "Action=Put&Marker=m&OrderArn=a%26b&Rush=true&Empty=&Unknown=1&"+
		"Items.member.2.Id=y&Items.member.1.Id=x&Items.member.1.Weight=0"), 200, "<PutResult>")

	want := order{paging: paging{"m"}, ARN: "a&b", Rush: true, Items: []item{{"x", new(0)}, {"y", nil}}, Empty: []string{}}
	if diff := cmp.Diff(want, got, cmp.AllowUnexported(order{})); diff != "" {
		t.Error(diff)
	}
}

func TestQueryRefusesBadForms(t *testing.T) {
	api := wire.NewQuery(new(sync.Mutex), "urn:toy")
	wire.HandleQuery(api, "Put", func(order) (struct{}, error) { return struct{}{}, nil })
	for form, want := range map[string]string{
		"Action=Put&Rush=maybe":                  "Rush must be true or false",
		"Action=Put&Items.member.1.Weight=heavy": "Items.member.1.Weight must be an integer",
		"Action=Put&Items.member.999999999.Id=x": "Items has no item 1",
		"Action=Put&Marker=%zz":                  "<Code>MalformedQueryString</Code>",
		"Action=Get":                             "does not implement toy:Get",
	} {
		expect(t, serve(api, "", form), 400, want)
	}
}

func TestQueryWrapsResultsAndErrors(t *testing.T) {
	type result struct {
		Names wire.List[string]
		None  wire.List[string] `xml:",omitempty"`
	}
	api := wire.NewQuery(new(sync.Mutex), "urn:toy")
	wire.HandleQuery(api, "Get", func(struct{}) (result, error) { return result{Names: []string{"a<", "b"}}, nil })
	wire.HandleQuery(api, "Break", func(struct{}) (result, error) { return result{}, errors.New("boom") })

	expect(t, serve(api, "", "Action=Get"), 200,
		`<GetResponse xmlns="urn:toy"><GetResult><Names><member>a&lt;</member><member>b</member></Names></GetResult><ResponseMetadata>`)
	expect(t, serve(api, "", "Action=Break"), 500,
		`<ErrorResponse xmlns="urn:toy"><Error><Type>Receiver</Type><Code>InternalFailure</Code><Message>boom</Message></Error>`)
}

func TestEC2HasFlatListsAndItsOwnEnvelopes(t *testing.T) {
	type hosts struct {
		IDs   []string `query:"InstanceId" xml:"instancesSet>item"`
		Count int      `xml:"maxCount"`
	}
	api := wire.NewEC2Query(new(sync.Mutex))
	wire.HandleQuery(api, "Echo", func(in hosts) (hosts, error) { return in, nil })

	expect(t, serve(api, "", "Action=Echo&InstanceId.1=a&InstanceId.2=b&MaxCount=3"), 200,
		`/"><instancesSet><item>a</item><item>b</item></instancesSet><maxCount>3</maxCount></EchoResponse>`)
	expect(t, serve(api, "", "Action=Echo&MaxCount=x"), 400, "<Response><Errors><Error><Code>InvalidParameterValue</Code>")
}

func TestJSONRunsOperationsUnderTheLock(t *testing.T) {
	var lock sync.Mutex
	api := wire.NewJSON(&lock)
	wire.HandleJSON(api, "Echo", func(in item) (item, error) {
		if lock.TryLock() {
			t.Error("the lock was free")
		}
		if in.ID == "" {
			return in, wire.Errorf("ClientException", "no %s", "id")
		}
		return in, nil
	})

	expect(t, serve(api, "Toy.Echo", `{"ID":"x","Weight":2}`), 200, `{"ID":"x","Weight":2}`)
	expect(t, serve(api, "Toy.Echo", `{}`), 400, `{"__type":"ClientException","message":"no id"}`)
	expect(t, serve(api, "Toy.Echo", `{`), 400, "SerializationException")
	expect(t, serve(api, "Toy.Other", `{}`), 400, "does not implement toy:Other")
}

func TestEpochKeepsMilliseconds(t *testing.T) {
	at := wire.Epoch{Time: time.UnixMilli(1767323045123)}
	raw, err := json.Marshal(at)
	if err != nil || string(raw) != "1767323045.123" {
		t.Fatalf("got %s, %v", raw, err)
	}
	var back wire.Epoch
	if err := json.Unmarshal(raw, &back); err != nil || !back.Equal(at.Time) {
		t.Errorf("got %v, %v; want %v", back, err, at)
	}
}
