package acceptance

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/ecr"
)

// Tools implements Steps for a real account, with Terraform, Docker, and the CDK by way of make.
type Tools struct {
	AWS aws.Config
	// Source is the root of a clone of the repository.
	Source string
	// TerraformCommand is terraform or tofu.
	TerraformCommand string
	// Env is the whole environment of each tool.
	Env    []string
	Output io.Writer
}

// Check returns an error that names each tool that is not on the PATH.
func (t Tools) Check() error {
	var problems []error
	for _, tool := range []string{t.TerraformCommand, "docker", "go", "make", "npx"} {
		_, err := exec.LookPath(tool)
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

// command takes no context on purpose. Ctrl-C already reaches the tool from the terminal, and a second signal would end
// Terraform before it has saved its state.
func (t Tools) command(folder, tool string, args ...string) *exec.Cmd {
	c := exec.Command(tool, args...)
	c.Dir, c.Env, c.Stdout, c.Stderr = folder, slices.Clone(t.Env), t.Output, t.Output
	return c
}

func runEach(commands ...*exec.Cmd) error {
	for _, c := range commands {
		if err := c.Run(); err != nil {
			return fmt.Errorf("%s: %w", strings.Join(c.Args, " "), err)
		}
	}
	return nil
}

// Terraform implements Steps.
func (t Tools) Terraform(_ context.Context, folder string, args ...string) error {
	return runEach(t.command(folder, t.TerraformCommand, args...))
}

// DeployStack implements Steps.
func (t Tools) DeployStack(_ context.Context, configPath string) error {
	return runEach(t.command(t.Source, "make", "deploy", "CUTOVER_CONFIG="+configPath, "CDK_FLAGS=--require-approval never"))
}

// RemoveStack implements Steps.
func (t Tools) RemoveStack(_ context.Context, configPath string) error {
	return runEach(t.command(t.Source, "make", "destroy", "CUTOVER_CONFIG="+configPath, "CDK_FLAGS=--force"))
}

// Push implements Steps. The image is one static program, so there is no base image to pull.
func (t Tools) Push(ctx context.Context, repositoryURI string, image Image) error {
	folder, err := os.MkdirTemp("", "cutover-image-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	dockerfile := fmt.Appendf(nil, "FROM scratch\nCOPY shop /shop\nENTRYPOINT [\"/shop\", \"-crash=%t\", %q]\n", image.Crashes, image.Answer)
	if err := os.WriteFile(filepath.Join(folder, "Dockerfile"), dockerfile, 0o600); err != nil {
		return err
	}
	password, err := t.password(ctx)
	if err != nil {
		return fmt.Errorf("get a password for ECR: %w", err)
	}

	registry, _, _ := strings.Cut(repositoryURI, "/")
	tag := repositoryURI + ":latest"
	compile := t.command(t.Source, "go", "build", "-o", filepath.Join(folder, "shop"), "./internal/test/acceptance/shop")
	compile.Env = append(compile.Env, "CGO_ENABLED=0", "GOOS=linux", "GOARCH=amd64")
	login := t.command(folder, "docker", "login", "--username", "AWS", "--password-stdin", registry)
	login.Stdin = bytes.NewReader(password)
	return runEach(compile, t.command(folder, "docker", "build", "--platform", "linux/amd64", "--tag", tag, "."),
		login, t.command(folder, "docker", "push", tag), t.command(folder, "docker", "image", "rm", tag))
}

func (t Tools) password(ctx context.Context) ([]byte, error) {
	out, err := ecr.NewFromConfig(t.AWS).GetAuthorizationToken(ctx, &ecr.GetAuthorizationTokenInput{})
	if err != nil {
		return nil, err
	}
	if len(out.AuthorizationData) == 0 {
		return nil, errors.New("it gave none")
	}
	token, err := base64.StdEncoding.DecodeString(aws.ToString(out.AuthorizationData[0].AuthorizationToken))
	return bytes.TrimPrefix(token, []byte("AWS:")), err
}

// Get implements Steps.
func (Tools) Get(ctx context.Context, listener Listener, path string) (int, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, listener.URL+path, nil)
	if err != nil {
		return 0, err
	}
	request.Close = true
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return 0, err
	}
	return response.StatusCode, response.Body.Close()
}
