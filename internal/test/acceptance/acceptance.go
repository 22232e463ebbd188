// Package acceptance tries cutover in a real AWS account. It creates the stack and the fargate example, deploys a good
// image, checks that two bad images are refused, reports how AWS behaved, and removes everything.
package acceptance

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"

	"github.com/cutover/cutover/internal/domain/release"
	"github.com/cutover/cutover/internal/lib/clock"
	"github.com/cutover/cutover/shared/record"
)

const (
	pollInterval = 2 * time.Second
	waitTimeout  = 20 * time.Minute
)

// ErrDeclined means that the user did not answer yes, and that nothing was created.
var ErrDeclined = errors.New("stopped before creating anything")

// Steps are the actions that need tools other than the AWS SDK.
type Steps interface {
	// Terraform runs Terraform in a root module's folder, and fails on any exit code but 0.
	Terraform(ctx context.Context, folder string, args ...string) error
	DeployStack(ctx context.Context, configPath string) error
	// RemoveStack destroys the stack, which retains its table. It succeeds if the stack doesn't exist.
	RemoveStack(ctx context.Context, configPath string) error
	// Push builds a new image and pushes it with the tag latest.
	Push(ctx context.Context, repositoryURI string, image Image) error
	// Get returns the status of one request, sent on a connection of its own. It follows no redirect.
	Get(ctx context.Context, listener Listener, path string) (status int, err error)
}

// Image describes a web server that answers 200 on every path: over HTTPS on port 8443, and over HTTP on 8080.
type Image struct {
	// Answer is the response body. The trial's check requires "ok" in it, but the load balancer's health check accepts
	// any body.
	Answer string
	// Crashes makes the server exit with code 3 after five seconds.
	Crashes bool
}

// Network holds the existing resources that the example needs. Its fields are both Terraform variables and command-line
// flags.
type Network struct {
	VPC               string   `json:"vpc_id" name:"vpc" required:"" placeholder:"ID" help:"The VPC to create the example in."`
	PublicSubnets     []string `json:"public_subnet_ids" required:"" placeholder:"ID" help:"Subnets for the load balancer, in two zones."`
	PrivateSubnets    []string `json:"private_subnet_ids" required:"" placeholder:"ID" help:"Subnets for the task and the probe. The task needs a NAT gateway or endpoints."`
	HookSecurityGroup string   `json:"hook_security_group_id" required:"" placeholder:"ID" help:"A security group for the hook, which allows all egress."`
	Certificate       string   `json:"certificate_arn" required:"" placeholder:"ARN" help:"Any ACM certificate, for the listener."`
}

// Trial configures one acceptance run.
type Trial struct {
	AWS     aws.Config
	Network Network
	Steps   Steps
	Clock   clock.Clock
	// Source is the root of a clone of the repository. Folder is an empty folder for the copy of the example and its
	// Terraform state.
	Source, Folder string
	// Yes skips the confirmation prompt. Otherwise the prompt reads one line from Answers.
	Yes     bool
	Answers io.Reader
	// Report receives the results, and Progress receives all other output.
	Report, Progress io.Writer
}

// run holds the state of a trial in progress.
type run struct {
	Trial
	*account
	example
	observed observations
	// seenDeployments holds the ids that ListDeployments has returned so far.
	seenDeployments []string
	applied         bool
	// lastRelease is the release that ended most recently.
	lastRelease release.Release
}

// Run carries out the trial. It always cleans up, even after a failure or once the context has ended.
func (t Trial) Run(ctx context.Context) (err error) {
	// A random name keeps the trial away from any real installation and its table.
	name := "cutover-trial-" + strings.ToLower(rand.Text()[:6])
	r := &run{Trial: t, account: newAccount(t.AWS, name), observed: observations{}}
	assumptions, err := readAssumptions(t.Source)
	if err != nil {
		return err
	}
	id, err := r.checkNamesUnused(ctx)
	if err != nil {
		return err
	}
	if err := r.confirm(ctx, id); err != nil {
		return err
	}
	if r.example, err = writeExample(t.Source, t.Folder, name, id, t.AWS.Region, t.Network); err != nil {
		return fmt.Errorf("copy the example: %w", err)
	}
	defer func() {
		r.observed.print(t.Report, assumptions)
		err = errors.Join(err, r.cleanUp(context.WithoutCancel(ctx)))
	}()
	for _, s := range []step{
		{"deploy the stack, and find the record absent", r.deployStack},
		{"create the example in one apply", r.createExample},
		{"push a good image, and find it live in the record", r.deployGoodImage},
		{"find the plan empty", r.planIsEmpty},
		{"push a bad image, and find it refused with the good one live", r.refuseBadImage},
		{"push an image that crashes, and find it stopped with its exit code", r.stopCrashingImage},
		{"find the plan still empty", r.planIsEmpty},
		{"ask the open questions", r.runExperiments},
	} {
		if err := r.runStep(ctx, s); err != nil {
			return err
		}
	}
	return nil
}

type step struct {
	what string
	do   func(context.Context) error
}

func (r *run) runStep(ctx context.Context, s step) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	fmt.Fprintln(r.Progress, "==>", s.what)
	if err := s.do(ctx); err != nil {
		fmt.Fprintln(r.Report, "FAILED ", s.what)
		return fmt.Errorf("%s: %w", s.what, err)
	}
	fmt.Fprintln(r.Report, "passed ", s.what)
	return nil
}

func (r *run) confirm(ctx context.Context, id string) error {
	fmt.Fprintf(r.Progress, `In account %s, region %s, this creates and then removes:
  - the stack and the table %s
  - examples/fargate: a load balancer open to the internet, up to two small Fargate tasks, an ECS
    cluster, an ECR repository, a CodeDeploy application, four roles and two security groups
  - a second ECS service of one task, to try the circuit breaker
  - a launch template, from which nothing is launched
Allow 90 minutes, and less than 1 USD.
`, id, r.AWS.Region, r.name)
	if r.Yes {
		return nil
	}
	fmt.Fprint(r.Progress, "Type yes to go on: ")
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(r.Answers).ReadString('\n') // a read error counts as a no
		answer <- line
	}()
	select {
	case line := <-answer:
		if strings.TrimSpace(line) == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return ErrDeclined
}

func (r *run) deployStack(ctx context.Context) error {
	if err := r.Steps.DeployStack(ctx, r.configPath); err != nil {
		return err
	}
	got, err := r.record(ctx)
	if err == nil && got.Status != record.Absent {
		err = fmt.Errorf("the record is %s", got.Status)
	}
	return err
}

func (r *run) createExample(ctx context.Context) error {
	if err := r.Steps.Terraform(ctx, r.module, "init", "-input=false"); err != nil {
		return err
	}
	r.applied = true
	if err := r.Steps.Terraform(ctx, r.module, "apply", "-auto-approve", "-input=false"); err != nil {
		return err
	}
	// At this point the stack is some minutes old and nothing has been deployed, so no alarm should be firing.
	r.observeAlarms(ctx)
	return r.waitUntil(ctx, "the record is steady", r.isSteady)
}

func (r *run) planIsEmpty(ctx context.Context) error {
	return r.Steps.Terraform(ctx, r.module, "plan", "-detailed-exitcode", "-input=false")
}

func (r *run) deployGoodImage(ctx context.Context) error {
	digest, err := r.release(ctx, Image{Answer: "ok"}, release.Succeeded)
	if err != nil {
		return err
	}
	return r.checkLive(ctx, digest)
}

func (r *run) refuseBadImage(ctx context.Context) error {
	good, err := r.latestDigest(ctx)
	if err != nil {
		return err
	}
	if _, err := r.release(ctx, Image{Answer: "faulty"}, release.Failed); err != nil {
		return err
	}
	return errors.Join(r.checkRefusedByHook(ctx, r.lastRelease), r.checkLive(ctx, good))
}

func (r *run) stopCrashingImage(ctx context.Context) error {
	if _, err := r.release(ctx, Image{Answer: "faulty", Crashes: true}, release.Failed); err != nil {
		return err
	}
	if !strings.Contains(r.lastRelease.Reason.Text, "app exited with code 3") {
		return fmt.Errorf("the reason lacks the exit code: %v", r.lastRelease.Reason)
	}
	return nil
}

// runExperiments tests the assumptions that no release exercises, using the deployment and revision of the release that
// crashed. The results only go in the report: neither an unexpected result nor an error fails the trial.
func (r *run) runExperiments(ctx context.Context) error {
	if err := errors.Join(
		r.tryIAMGrants(ctx, r.lastRelease.DeploymentID), r.tryCircuitBreaker(ctx, r.lastRelease.Revision), r.measureRuleLag(ctx), r.tryIdleTestListener(ctx),
	); err != nil {
		fmt.Fprintln(r.Report, "could not ask them all:", err)
	}
	return ctx.Err()
}

// release pushes an image, and observes AWS until the release has ended, no deployment is running and the record is
// steady. It fails if the release's outcome is not the wanted one.
func (r *run) release(ctx context.Context, image Image, want release.Outcome) (digest string, err error) {
	before, err := r.table.History(ctx, service)
	if err != nil {
		return "", err
	}
	uri, err := r.repositoryURI(ctx)
	if err != nil {
		return "", err
	}
	if err := r.Steps.Push(ctx, uri, image); err != nil {
		return "", err
	}
	var history []release.Release
	err = r.waitUntil(ctx, "the release has ended", func(ctx context.Context) (bool, error) {
		if history, err = r.table.History(ctx, service); err != nil {
			return false, err
		}
		busy, err := r.observe(ctx)
		if err != nil || busy || len(history) == len(before) {
			return false, err
		}
		return r.isSteady(ctx)
	})
	if err != nil {
		return "", err
	}
	if r.lastRelease = history[len(history)-1]; r.lastRelease.Outcome != want {
		return "", fmt.Errorf("the release ended as %s, not %s: %v", r.lastRelease.Outcome, want, r.lastRelease.Reason)
	}
	return r.latestDigest(ctx)
}

func (r *run) isSteady(ctx context.Context) (bool, error) {
	got, err := r.record(ctx)
	return got.Status == record.Steady, err
}

func (r *run) waitUntil(ctx context.Context, what string, done func(context.Context) (bool, error)) error {
	for deadline := r.Clock.Now().Add(waitTimeout); r.Clock.Now().Before(deadline); {
		if finished, err := done(ctx); finished || err != nil {
			return err
		}
		if err := r.Clock.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
	return fmt.Errorf("gave up after %s of waiting until %s", waitTimeout, what)
}
