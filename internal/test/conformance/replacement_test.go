//go:build conformance

package conformance

import (
	"regexp"
	"testing"

	"github.com/cutover/cutover/shared/record"
)

const (
	replaceAPI   = "-replace=aws_ecs_service.api"
	repairAdvice = "it is down now: plan and apply again at once, which creates it"
)

func TestAServiceIsReplacedOnlyAsItRuns(t *testing.T) {
	t.Parallel()
	stack := newStack(t, terraform, fargate, likelyFacts)
	stack.create()
	stack.shipFirstVersion()
	s := stack.services["api"]

	t.Log("after two deployments the routes are as planned, and the revision is not")
	s.expect(2, plan("-out=saved", replaceAPI))
	s.assertShips("v2", "a")
	s.assertShips("v3", "b")
	s.assertRefused(apply("saved"), refusedAsStale)

	t.Log("a change in place needs no guard, so the service scales in mid-deployment")
	s.push("v4")
	s.awaitStatus(record.Deploying)
	s.edit("service.tf", "= 1\n", "= 2\n")
	s.applies(0, 1, 0)
	s.settle()
	s.assertLive("v4", "a")

	t.Log("with neither service_arn nor the guarded provider, a stale plan fails before the creation, and names the repair")
	s.edit("cutover.tf", "service_arn ", "# service_arn ")
	s.write("service.tf", unguarded(s.read("service.tf")))
	s.expect(2, plan("-out=saved", replaceAPI))
	s.assertShips("v5", "b")
	created := s.CountCalls("CreateService")
	s.whileClockRuns(func() { s.expect(1, apply("saved"), refusedAsStale, repairAdvice) })
	if got := s.CountCalls("CreateService"); got != created {
		t.Fatalf("the stale plan tried %d times to create the service", got-created)
	}
	s.applies(1, 1, 0)
	s.Sweep()
	s.settle()
	s.Sweep()
	s.settle()
	s.startUsers()
	s.Serves(s.users, "v5")

	t.Log("a fresh plan replaces it as it runs")
	s.edit("cutover.tf", "# service_arn ", "service_arn ")
	revision := s.revision()
	s.whileClockRuns(func() { s.applies(1, 0, 1, replaceAPI) })
	s.Sweep()
	if got := s.revision(); got != revision || s.Record("api").Status != record.Steady {
		t.Fatalf("the new service runs %s, want %s, and its record is %+v", got, revision, s.Record("api"))
	}
}

// unguarded removes the guarded provider from the text of an example's file.
func unguarded(code string) string {
	return regexp.MustCompile(`provider = aws.guarded|(?s)provider "aws" \{.*?\}`).ReplaceAllString(code, "")
}
