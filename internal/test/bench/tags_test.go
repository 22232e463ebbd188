//go:build bench

package bench

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cutover/cutover/internal/domain/reason"
	"github.com/cutover/cutover/internal/install"
)

// This file measures the cost of repositories with many tags.

const tagsEach = 10_000

var sweepEvent = []byte(`{"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}`)

// cpuTime returns the user and system CPU time that the process has used so far.
func (l *process) cpuTime(t *testing.T) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", l.cmd.Process.Pid))
	_, afterName, _ := strings.Cut(string(stat), ") ")
	fields := strings.Fields(afterName)
	if len(fields) < 13 {
		t.Fatalf("read the CPU time, which needs Linux: %v", err)
	}
	var user, system int64
	if _, err := fmt.Sscan(fields[11]+" "+fields[12], &user, &system); err != nil {
		t.Fatal(err)
	}
	const ticksASecond = 100
	return time.Duration(user+system) * time.Second / ticksASecond
}

// manyTags measures two sweeps in one new process of the deploy function: the first is cold, and the second is warm.
func (t table) manyTags(test *testing.T) {
	const services = 16
	a := startWithBinaries(test, layout{services: services, rule: "semver: '>=0'", images: tagsEach - 1})
	l := a.coldStart(install.BinaryDeploy, nil)
	defer l.stop()
	var before time.Duration
	for _, kind := range []string{"a new process", "a warm process"} {
		a.take()
		l.later <- sweepEvent
		l.took(test, l.answered)
		used, calls := l.cpuTime(test)-before, a.take()
		if pages := len(filterCalls(calls, byOperation("DescribeImages"))); pages != services*tagsEach/1000 || slices.ContainsFunc(calls, call.writes) {
			test.Fatalf("this was no idle sweep of every tag: %v", operations(calls))
		}
		t.row("Idle sweep of 16 x 10,000 tags, in "+kind, ms(used)+" of CPU", "", "1 s", used < time.Second)
		before += used
	}
	resident := l.residentBytes(test)
	t.row("  resident", mb(resident), "", "64 MB", resident < 64*megabyte)
}

// changedRule changes every service's semver range, pushes to each service with the events lost, and measures how long
// the sweeps take to start every release.
func (t table) changedRule(test *testing.T) {
	l := layout{services: 40, rule: "semver: '>=0'", images: tagsEach - 1}
	inVirtualTime(test, l, func(a *account) {
		l.rule = "semver: '>=0.0.1'"
		a.must(a.Install(a.t.Context(), l.settings()))
		for _, service := range a.services {
			a.push(service.Service, "2.0.0")
		}
		pushed, earlier := time.Now(), len(a.Logs(deploy))
		a.deliver(allEvents)
		started := 0
		for ; started < l.services && time.Since(pushed) < 20*time.Minute; a.advance(time.Second) {
			started += len(filterCalls(a.take(), byOperation("CreateDeployment")))
		}
		took := time.Since(pushed)
		failed := strings.Count(strings.Join(a.Logs(deploy)[earlier:], "\n"), `"`+string(reason.ServiceError)+`"`)
		t.row("40 x 10,000 tags, a changed rule: all started", fmt.Sprintf("%d in %s (virtual)", started, seconds(took)), fmt.Sprintf("%d reconciles failed", failed),
			"40 in 300 s", started == l.services && took <= 5*time.Minute)
	})
}
