//go:build bench

package bench

import (
	"archive/zip"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/install"
)

// Each reported time is the median of this many runs. The two sides of a comparison take turns, so that both meet the
// same noise.
const (
	deployRuns  = 15
	startupRuns = 41
)

var binaries = []string{install.BinaryDeploy, install.BinaryHook, install.BinaryProbe, install.BinaryRecord, install.BinaryGuard}

// startCost is the time and the round trips from the start of a process until AWS receives its CreateDeployment.
type startCost struct {
	took  time.Duration
	trips int
}

// coldDeployments compares the deploy function with aws ecs deploy. Each run uses up two idle services, one for each
// side.
func (a *account) coldDeployments() (ours, peer startCost) {
	var took [2][]time.Duration
	var trips [2][]int
	for run := range deployRuns {
		for side, launch := range []func(service string) *process{a.deployByPush, a.deployByAWSCLI} {
			a.take()
			created := a.when(byOperation("CreateDeployment"))
			l := launch(a.services[2*run+side].Service)
			took[side] = append(took[side], l.took(a.t, created))
			if l.answered != nil {
				l.took(a.t, l.answered)
			}
			l.stop()
			trips[side] = append(trips[side], sequentialTrips(through(a.take(), byOperation("CreateDeployment"))))
		}
	}
	return startCost{median(took[0]), median(trips[0])}, startCost{median(took[1]), median(trips[1])}
}

func (a *account) deployByPush(service string) *process {
	return a.coldStart(install.BinaryDeploy, a.pushEvent(service, "latest"))
}

func (a *account) deployByAWSCLI(service string) *process {
	image := fmt.Sprintf("%s.dkr.ecr.%s.amazonaws.com/shop/%s@%s", a.Cloud.Account, a.Cloud.Region, service, a.push(service, "build-2"))
	files := map[string]string{
		"task.json": fmt.Sprintf(`{"family": %q, "networkMode": "awsvpc", "requiresCompatibilities": ["FARGATE"], "cpu": "256", "memory": "512",
			"executionRoleArn": "arn:aws:iam::%s:role/%[1]s-exec",
			"containerDefinitions": [{"name": "app", "image": %[3]q, "portMappings": [{"containerPort": 8080}]}]}`, service, a.Cloud.Account, image),
		"appspec.json": `{"version": 0.0, "Resources": [{"TargetService": {"Type": "AWS::ECS::Service",
			"Properties": {"TaskDefinition": "", "LoadBalancerInfo": {"ContainerName": "app", "ContainerPort": 8080}}}}]}`,
	}
	for name, text := range files {
		a.must(os.WriteFile(filepath.Join(a.Folder(), name), []byte(text), 0o600))
	}
	cmd := a.command("aws", "ecs", "deploy", "--cluster", "shop", "--service", service, "--task-definition", "task.json",
		"--codedeploy-appspec", "appspec.json", "--codedeploy-application", "shop", "--codedeploy-deployment-group", service)
	cmd.Dir = a.Folder()
	return a.startProcess(cmd)
}

// startup is a function's start-up time and resident memory at its first poll of the Lambda Runtime API.
type startup struct {
	took     time.Duration
	resident int
}

// startups measures the start-up of each function, and of the baseline handler named empty.
func (a *account) startups() map[string]startup {
	took, resident := map[string][]time.Duration{}, map[string][]int{}
	for range startupRuns {
		for _, binary := range append([]string{"empty"}, binaries...) {
			l := a.coldStart(binary, nil)
			took[binary] = append(took[binary], l.took(a.t, l.polled))
			resident[binary] = append(resident[binary], l.residentBytes(a.t))
			l.stop()
		}
	}
	all := map[string]startup{}
	for binary := range took {
		all[binary] = startup{median(took[binary]), median(resident[binary])}
	}
	return all
}

// firstCalls returns, for each account, the median time that a new deploy process takes to make its first AWS call for
// a push.
func firstCalls(accounts ...*account) (medians []time.Duration) {
	took := make([][]time.Duration, len(accounts))
	for range startupRuns {
		for i, a := range accounts {
			event, called := a.pushEvent(a.services[len(a.services)-1].Service, "latest"), a.when(func(call) bool { return true })
			l := a.coldStart(install.BinaryDeploy, event)
			took[i] = append(took[i], l.took(a.t, called))
			l.stop()
			// The killed process's call is still being delayed, and must not be mistaken for the next process's first
			// call.
			time.Sleep(2 * latency)
		}
	}
	for _, runs := range took {
		medians = append(medians, median(runs))
	}
	return medians
}

// zipBytes returns the size of a function's Lambda package, with this account's config in it.
func (a *account) zipBytes(binary string) int {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, path := range []string{filepath.Join(dist, binary, "bootstrap"), a.ConfigPath()} {
		data, err := os.ReadFile(path)
		a.must(err)
		file, err := archive.Create(filepath.Base(path))
		a.must(err)
		_, err = file.Write(data)
		a.must(err)
	}
	a.must(archive.Close())
	return packed.Len()
}

// status returns the median time of cutover status, run on the YAML config as a person would run it.
func (a *account) status(l layout) time.Duration {
	settings := filepath.Join(a.Folder(), "cutover.yaml")
	a.must(os.WriteFile(settings, []byte(l.settings()), 0o600))
	var took []time.Duration
	for range deployRuns {
		began := time.Now()
		out, err := a.command(program("cutover"), "status", "--config", settings).CombinedOutput()
		took = append(took, time.Since(began))
		if rows := strings.Count(string(out), " latest@"); err != nil || rows < len(a.services) {
			a.t.Fatalf("status showed the live image of %d services: %v\n%s", rows, err, out)
		}
	}
	return median(took)
}
