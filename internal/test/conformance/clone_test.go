//go:build conformance

package conformance

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// releaseTag is the git tag that these tests install from.
const releaseTag = "v0.1.0"

// newcomer is a first-time user who has the test machine's tools and Go caches, but no AWS account and no network.
type newcomer struct {
	*testing.T
	env []string
	// origin is a git repository made from the working tree, uncommitted changes included.
	origin string
}

func newNewcomer(t *testing.T) *newcomer {
	t.Helper()
	inherited := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"AWS_", "CDK_", "CGO_ENABLED=", "CUTOVER_", "GIT_", "MAKE", "MFLAGS", "PREFIX="}, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
	n := &newcomer{T: t, origin: t.TempDir(), env: append(inherited,
		"AWS_ACCESS_KEY_ID=dummy", "AWS_SECRET_ACCESS_KEY=dummy", "AWS_ENDPOINT_URL=http://127.0.0.1:0", "AWS_EC2_METADATA_DISABLED=true",
		"CDK_DISABLE_CLI_TELEMETRY=true", "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1",
		// CI sets -trimpath. Inheriting it would hide a build that needs the flag and doesn't pass it.
		"GOFLAGS="+strings.ReplaceAll(os.Getenv("GOFLAGS"), "-trimpath", ""),
	)}
	// Only this step may use the network, and only for modules that the module cache lacks.
	n.run(root, nil, "go", "list", "-deps", "./cmd/...", "./functions/...", "./infra/...")
	n.env = append(n.env, "GOPROXY=off")

	n.run(n.origin, nil, "git", "init", "--bare")
	for _, args := range [][]string{{"add", "."}, {"commit", "-m", "Release"}, {"tag", releaseTag}} {
		n.run(root, []string{"GIT_DIR=" + n.origin, "GIT_WORK_TREE=."}, "git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	}
	return n
}

func (n *newcomer) must(err error) {
	n.Helper()
	if err != nil {
		n.Fatal(err)
	}
}

// run ends the test unless the tool succeeds, and returns its standard output.
func (n *newcomer) run(folder string, env []string, tool string, args ...string) string {
	n.Helper()
	var stderr strings.Builder
	c := exec.CommandContext(n.Context(), tool, args...)
	c.Dir, c.Env, c.Stderr = folder, slices.Concat(n.env, env), &stderr
	stdout, err := c.Output()
	if err != nil {
		n.Fatalf("%s %s: %v\n%s%s", tool, strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout)
}

func (n *newcomer) clone() string {
	n.Helper()
	folder := n.TempDir()
	n.run(folder, nil, "git", "clone", n.origin, ".")
	return folder
}

func (n *newcomer) read(path ...string) []byte {
	n.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	n.must(err)
	return data
}

// assertTemplateHasCutover fails the test unless the synthesized template has the table and the deploy function.
func (n *newcomer) assertTemplateHasCutover(path ...string) {
	n.Helper()
	var template struct {
		Resources map[string]struct {
			Type       string
			Properties struct{ TableName, FunctionName json.RawMessage }
		}
	}
	n.must(json.Unmarshal(n.read(path...), &template))
	var found []string
	for _, resource := range template.Resources {
		found = append(found, resource.Type+" "+string(resource.Properties.TableName)+string(resource.Properties.FunctionName))
	}
	for _, want := range []string{`AWS::DynamoDB::Table "cutover"`, `AWS::Lambda::Function "cutover-deploy"`} {
		if !slices.Contains(found, want) {
			n.Errorf("the template lacks %s: %q", want, found)
		}
	}
}
