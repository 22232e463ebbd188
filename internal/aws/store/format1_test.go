package store_test

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"testing"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/cutover/cutover/internal/domain/checkreport"
	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/shared/record"
)

// The dumps in testdata stand for the tables that users already have. NEVER regenerate or edit a dump. If its test fails, the
// code has stopped reading those tables, so fix the code. A new field or format gets a dump of its own.
const (
	// sampleDump has items as cutover writes them, and format1Contents has the values that they decode to.
	sampleDump = "format1.json"
	// everyFieldDump has a made-up value in each field. secondFieldsDump has only the fields that the released functions write,
	// and firstFieldsDump also lacks a release's restores. thirdFieldsDump lacks a release's retries_image. Like
	// fourthFieldsDump, it has nothing of tasks, followers, jobs, the analysis, promotion, scans or chat.
	firstFieldsDump  = "format1_fields.json"
	secondFieldsDump = "format1_fields2.json"
	thirdFieldsDump  = "format1_fields3.json"
	fourthFieldsDump = "format1_fields4.json"
	everyFieldDump   = "format1_fields5.json"
	// registryDump has Terraform's submissions, the registry, and an installed config in two parts.
	registryDump = "format1_registry.json"
)

var dumpSums = map[string]string{
	sampleDump:       "d6e0af4ebe6bdd7ca7d4ecf031b8974d06f5798265b1e847f4ac080fd4dc3fc7",
	everyFieldDump:   "cd9d85c15af23621faa08313d502bc6a4298ac3e6ca0afc815d204f35a8cbf19",
	fourthFieldsDump: "14a64c3c6e4b46d80df468649de10c63e426c173b64e4a5490c189ede7b6c2f3",
	thirdFieldsDump:  "123e0362ae531e44ec7e5b1a699a763fbe3ce3eb5965e9c24b4c1334d9f64cbe",
	secondFieldsDump: "00aee0fbcdab228621eba579bff8431aa52c8b84b9c67240e8f9b26c35e20bdc",
	registryDump:     "1d4e5de08246d034351eb285925ab0bfd11c1235005aa882f91d4bbd81f83bcf",
	firstFieldsDump:  "cd27491e248386883222c3490b3fa8ffcc1a573c0162a5dec744d4e9bc4631c7",
}

func openDump(t *testing.T, name string) (table, []item) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	check(t, err)
	if fmt.Sprintf("%x", sha256.Sum256(data)) != dumpSums[name] {
		t.Fatalf("testdata/%s has changed, and must never: restore it", name)
	}
	var dump struct{ Items []json.RawMessage }
	check(t, json.Unmarshal(data, &dump))
	s, items := newTable(t), make([]item, len(dump.Items))
	for i, raw := range dump.Items {
		items[i], err = attributevalue.UnmarshalMapJSON(raw)
		check(t, err)
		s.put(items[i])
	}
	return s, items
}

// contents is everything in the dump, as the store returns it.
type contents struct {
	Records                    []record.Record
	Fenced                     []bool
	State                      release.State
	History                    []release.Release
	Lease                      release.Lease
	StateVersion, LeaseVersion int64
	Settled                    bool
	Report                     *checkreport.Report
	Cursors                    map[string]string
}

func (s table) contents() contents {
	s.t.Helper()
	ctx, c := s.t.Context(), contents{Cursors: map[string]string{}}
	for _, service := range []string{"api", "web"} {
		r, fenced, err := s.ReadRecord(ctx, service)
		if err != nil || r == nil {
			s.t.Fatalf("the record of %s is %v, %v", service, r, err)
		}
		c.Records, c.Fenced = append(c.Records, *r), append(c.Fenced, fenced)
	}
	var err error
	c.State, c.StateVersion, err = s.LoadState(ctx, "api")
	check(s.t, err)
	c.History, err = s.History(ctx, "api")
	check(s.t, err)
	c.Lease, c.LeaseVersion, err = s.LoadLease(ctx, "api")
	check(s.t, err)
	c.Settled, err = s.IsSettled(ctx, "api", "p0")
	check(s.t, err)
	c.Report, err = s.Report(ctx, "d-AAAAAAAAA", "BeforeAllowTraffic")
	check(s.t, err)
	for _, sweeper := range []string{"deploy", "record"} {
		c.Cursors[sweeper], err = s.LoadCursor(ctx, sweeper)
		check(s.t, err)
	}
	return c
}

func TestAFormat1TableOpens(t *testing.T) {
	s, _ := openDump(t, sampleDump)
	equal(t, "the table", s.contents(), format1Contents())

	// DynamoDB's condition expressions read the stored attributes directly, so they are tested too.
	ctx := t.Context()
	conflicts(t, "a claim under the stored lease", s.SaveState(ctx, "api", 41, claim(minute(24), false)))
	check(t, s.SaveState(ctx, "api", 41, claim(minute(25), false)))
	check(t, s.SaveLease(ctx, "api", 3, nil))
	check(t, s.WriteRecord(ctx, steady("web", 13), "t1"))
}

func TestNothingOfAFormat1TableIsLostOnRewriting(t *testing.T) {
	old, items := openDump(t, sampleDump)
	c, s, ctx := old.contents(), newTable(t), t.Context()
	for _, r := range c.Records {
		check(t, s.WriteRecord(ctx, r, ""))
	}
	check(t, last(s.SetFencingToken(ctx, "web", "t1")))
	for version := range c.StateVersion {
		check(t, s.SaveState(ctx, "api", version, release.Decision{State: c.State, Ended: c.History}))
	}
	for version := range c.LeaseVersion {
		check(t, s.SaveLease(ctx, "api", version, c.Lease))
	}
	check(t, s.MarkSettled(ctx, "api", "p0", minute(26)))
	check(t, s.SaveReport(ctx, *c.Report))
	for sweeper, service := range c.Cursors {
		check(t, s.SaveCursor(ctx, sweeper, service))
	}
	s.hasItems(items)
}

// hasItems fails the test unless the table has every value of the items.
func (s table) hasItems(items []item) {
	t := s.t
	t.Helper()
	for _, stored := range items {
		partition, entry := stored["service"].(*types.AttributeValueMemberS).Value, stored["entry"].(*types.AttributeValueMemberS).Value
		rewritten := leaves(t, s.get(partition, entry))
		for path, want := range leaves(t, stored) {
			// A later version may add fields, and raise the format.
			if got := rewritten[path]; got != want && path != "/format/N" {
				t.Errorf("%s/%s: %s was %s, and is now %q", partition, entry, path, want, got)
			}
		}
	}
}

// leaves maps the path of each value in an item, and in its body, to the value's JSON.
func leaves(t *testing.T, stored item) map[string]string {
	t.Helper()
	found := map[string]string{}
	var walk func(path string, data json.RawMessage)
	walk = func(path string, data json.RawMessage) {
		var object map[string]json.RawMessage
		var list []json.RawMessage
		var body string
		switch {
		case path == "/body/S":
			check(t, json.Unmarshal(data, &body))
			walk("/body", json.RawMessage(body))
		case json.Unmarshal(data, &object) == nil && len(object) > 0:
			for name, value := range object {
				walk(path+"/"+name, value)
			}
		case json.Unmarshal(data, &list) == nil && len(list) > 0:
			for i, value := range list {
				walk(fmt.Sprint(path, "/", i), value)
			}
		default:
			found[path] = string(data)
		}
	}
	data, err := attributevalue.MarshalMapJSON(stored)
	check(t, err)
	walk("", data)
	return found
}
