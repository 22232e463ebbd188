//go:build conformance

package conformance

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/cutover/cutover/internal/test/harness"
)

const root = "../../.."

// asTerraform is the access key id under which the provider calls the simulator. Its calls to Lambda and DynamoDB need
// the stack's Terraform policies. Its other calls manage the user's own resources, and are always allowed.
const asTerraform = "terraform"

// tool is Terraform or OpenTofu.
type tool struct{ name, registry string }

var (
	terraform = tool{"terraform", "registry.terraform.io"}
	tofu      = tool{"tofu", "registry.opentofu.org"}
)

// workspace is a copy of a root module, with cutover's module two folders up, as in the repository.
type workspace struct {
	*harness.Harness
	tool   tool
	folder string
	env    []string
	// authorize gives the provider its permissions before each command.
	authorize func()
}

// newWorkspace copies a root module. The tool can install the provider from a mirror and nowhere else.
func newWorkspace(h *harness.Harness, tool tool, source string) *workspace {
	h.T.Helper()
	top := h.T.TempDir()
	w := &workspace{Harness: h, tool: tool, folder: filepath.Join(top, "examples", filepath.Base(source))}
	h.Must(os.CopyFS(w.folder, os.DirFS(source)))
	h.Must(os.CopyFS(filepath.Join(top, "terraform"), os.DirFS(filepath.Join(root, "terraform"))))

	provider := w.provider()
	_, version, _ := strings.Cut(filepath.Base(provider), "_v")
	mirror := filepath.Join(top, "mirror")
	versionFolder := filepath.Join(mirror, tool.registry, "hashicorp", "aws", version)
	h.Must(os.MkdirAll(versionFolder, 0o700))
	h.Must(os.Symlink(filepath.Dir(provider), filepath.Join(versionFolder, runtime.GOOS+"_"+runtime.GOARCH)))
	w.write("cli.tfrc", fmt.Sprintf("provider_installation {\n  filesystem_mirror {\n    path = %q\n  }\n}\n", mirror))
	w.env = []string{"TF_CLI_CONFIG_FILE=" + filepath.Join(w.folder, "cli.tfrc"), "TF_IN_AUTOMATION=1", "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "GOGC=400"}
	w.env = append(w.env, "AWS_ACCESS_KEY_ID="+asTerraform)
	h.IAM.EnforceOnlyIn(asTerraform, "lambda", "dynamodb")
	w.actAs(func() { h.Grant(asTerraform, "Terraform") })
	return w
}

// actAs makes the provider's calls to Lambda and DynamoDB subject to the policy that grant attaches.
func (w *workspace) actAs(grant func()) {
	w.authorize = func() {
		w.IAM.EnforceOnlyIn(asTerraform, "lambda", "dynamodb")
		grant()
	}
}

func (w *workspace) provider() string {
	w.T.Helper()
	path, err := exec.LookPath("terraform-provider-aws")
	if err != nil {
		w.T.Fatalf("find the AWS provider (make conformance installs it): %v", err)
	}
	path, err = filepath.EvalSymlinks(path)
	w.Must(err)
	return path
}

// keepProviderRunning makes every command use one provider process. Otherwise each command would checksum the
// provider's gigabyte and start it several times, which is most of the time that a plan takes.
func (w *workspace) keepProviderRunning() {
	w.T.Helper()
	quiet := []string{"TF_LOG=off", "TF_LOG_SDK=off", "TF_LOG_PROVIDER=off", "TF_LOG_PROVIDER_AWS=off", "AWS_ACCESS_KEY_ID=" + asTerraform}
	address, stop := serve(w.T, command(w.Harness, w.folder, quiet, w.provider(), "-debug"), `TF_REATTACH_PROVIDERS='(.*)'`)
	w.T.Cleanup(stop)
	w.env = append(w.env, "TF_REATTACH_PROVIDERS="+strings.Replace(address, terraform.registry, w.tool.registry, 1))
}

func (w *workspace) read(name string) string {
	w.T.Helper()
	text, err := os.ReadFile(filepath.Join(w.folder, name))
	w.Must(err)
	return string(text)
}

func (w *workspace) testdata(name string) string {
	w.T.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", name))
	w.Must(err)
	return string(text)
}

func (w *workspace) write(name, text string) {
	w.T.Helper()
	w.Must(os.WriteFile(filepath.Join(w.folder, name), []byte(text), 0o600))
}

// edit replaces the first occurrence of the text in a file, and returns a function that restores the file.
func (w *workspace) edit(name, from, to string) (undo func()) {
	w.T.Helper()
	before := w.read(name)
	if !strings.Contains(before, from) {
		w.T.Fatalf("%s has no %q", name, from)
	}
	w.write(name, strings.Replace(before, from, to, 1))
	return func() { w.write(name, before) }
}

// replace overwrites files, and returns a function that restores them.
func (w *workspace) replace(files map[string]string) (undo func()) {
	w.T.Helper()
	before := map[string]string{}
	for name, text := range files {
		before[name] = w.read(name)
		w.write(name, text)
	}
	return func() { w.replace(before) }
}

func (w *workspace) start(args ...string) <-chan result {
	w.T.Helper()
	w.authorize()
	return start(w.Harness, w.folder, w.env, w.tool.name, args...)
}

// expect runs the tool, and ends the test unless it exits with the code and prints every part.
func (w *workspace) expect(code int, args []string, parts ...string) string {
	w.T.Helper()
	began := time.Now()
	got := <-w.start(args...)
	w.T.Logf("%s %s: %.0f s", w.tool.name, strings.Join(args, " "), time.Since(began).Seconds())
	w.check(got, code, parts...)
	return got.stdout
}

func (w *workspace) check(got result, code int, parts ...string) {
	w.T.Helper()
	if got.code != code {
		w.T.Fatalf("%s exited with %d, want %d:\n%s%s", w.tool.name, got.code, code, got.stdout, got.stderr)
	}
	// Whitespace is collapsed, because the tools wrap messages and align attributes.
	printed := strings.Join(strings.Fields(got.stdout+got.stderr), " ")
	for _, part := range parts {
		if !strings.Contains(printed, part) {
			w.T.Fatalf("%s should have printed %q:\n%s", w.tool.name, part, cmp.Or(got.stdout+got.stderr, "nothing"))
		}
	}
}

func (w *workspace) must(args ...string) string {
	w.T.Helper()
	return w.expect(0, args)
}

func plan(args ...string) []string  { return append([]string{"plan", "-detailed-exitcode"}, args...) }
func apply(args ...string) []string { return append([]string{"apply", "-auto-approve"}, args...) }

func (w *workspace) assertPlanEmpty() {
	w.T.Helper()
	w.expect(0, plan(), "No changes.")
}

// applies runs an apply, which must add, change and destroy exactly these numbers of resources.
func (w *workspace) applies(added, changed, destroyed int, args ...string) {
	w.T.Helper()
	w.expect(0, apply(args...), fmt.Sprintf("Resources: %d added, %d changed, %d destroyed.", added, changed, destroyed))
}
