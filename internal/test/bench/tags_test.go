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

// What repositories of many tags cost.

const tagsEach = 10_000

var sweepEvent = []byte(`{"source": "aws.events", "detail-type": "Scheduled Event", "detail": {}}`)

// cpuTime is all that the process has used so far.
func (l *launch) cpuTime(t *testing.T) time.Duration {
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

// manyTags has one new process of deploy's sweep twice.
func (t table) manyTags(test *testing.T) {
	const services = 16
	a := really(test, layout{services: services, rule: "semver: '>=0'", images: tagsEach - 1})
	l := a.coldStart(install.BinaryDeploy, nil)
	defer l.stop()
	var before time.Duration
	for _, process := range []string{"a new process", "a warm process"} {
		a.take()
		l.later <- sweepEvent
		l.took(test, l.answered)
		used, calls := l.cpuTime(test)-before, a.take()
		if pages := len(only(calls, of("DescribeImages"))); pages != services*tagsEach/1000 || slices.ContainsFunc(calls, call.writes) {
			test.Fatalf("this was no idle sweep of every tag: %v", operations(calls))
		}
		t.row("Idle sweep of 16 x 10,000 tags, in "+process, ms(used)+" of CPU", "", "1 s", used < time.Second)
		before += used
	}
	resident := l.residentBytes(test)
	t.row("  resident", mb(resident), "", "64 MB", resident < 64*megabyte)
}

// changedRule changes every service's range, and then pushes to each with no event.
func (t table) changedRule(test *testing.T) {
	l := layout{services: 40, rule: "semver: '>=0'", images: tagsEach - 1}
	virtually(test, l, func(a *account) {
		l.rule = "semver: '>=0.0.1'"
		a.must(a.Install(a.t.Context(), l.settings()))
		for _, service := range a.services {
			a.push(service.Service, "2.0.0")
		}
		pushed, earlier := time.Now(), len(a.Logs(deploy))
		a.deliver(all)
		started := 0
		for ; started < l.services && time.Since(pushed) < 20*time.Minute; a.pass(time.Second) {
			started += len(only(a.take(), of("CreateDeployment")))
		}
		took := time.Since(pushed)
		failed := strings.Count(strings.Join(a.Logs(deploy)[earlier:], "\n"), `"`+string(reason.ServiceError)+`"`)
		t.row("40 x 10,000 tags, a changed rule: all started", fmt.Sprintf("%d in %s (virtual)", started, seconds(took)), fmt.Sprintf("%d looks failed", failed),
			"40 in 300 s", started == l.services && took <= 5*time.Minute)
	})
}
