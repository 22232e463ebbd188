//go:build conformance

package conformance

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/iam"

	"github.com/cutover/cutover/internal/aws/store"
	"github.com/cutover/cutover/internal/config"
)

// installer is examples/install, in a state of its own.
type installer struct{ *workspace }

// newInstaller copies the example beside the stack, with the functions' zips where an archive has them. It shares the stack's provider
// process. From then on, neither of the two has any program on its PATH, so neither can use Node.
func (s *stack) newInstaller(variables ...string) installer {
	s.T.Helper()
	s.env = append(s.env, "PATH=")
	w := &workspace{Harness: s.Harness, tool: s.tool, folder: filepath.Join(s.folder, "..", "install"), env: s.env}
	w.Must(os.CopyFS(w.folder, os.DirFS(filepath.Join(root, "examples", "install"))))
	// An administrator installs, so no policy is enforced.
	w.authorize = func() { w.IAM.EnforceOnlyIn(asTerraform, []string{}...) }
	w.WriteZips(filepath.Join(w.folder, "..", "..", "functions"))
	w.write("terraform.tfvars", strings.Join(variables, "\n")+"\n")
	w.must("init")
	return installer{w}
}

func (i installer) install(args ...string) {
	i.T.Helper()
	i.expect(0, apply(args...), "0 changed, 0 destroyed.")
	i.Config, i.Table = &config.Config{Name: "cutover"}, store.New(i.User, "cutover")
	i.Sweep()
}

// policy returns a function that limits a caller to a policy that the module made. The output names a map of ARNs.
func (i installer) policy(output, key string) (grant func(caller string)) {
	i.T.Helper()
	var arns map[string]string
	i.Must(json.Unmarshal([]byte(i.must("output", "-json", output)), &arns))
	version, err := iam.NewFromConfig(i.User).GetPolicyVersion(i.T.Context(), &iam.GetPolicyVersionInput{PolicyArn: new(arns[key]), VersionId: new("v1")})
	i.Must(err)
	document, err := url.QueryUnescape(*version.PolicyVersion.Document)
	i.Must(err)
	i.Must(i.PutRole(key, document))
	return func(caller string) { i.IAM.Assume(caller, key) }
}

// registered returns the services whose configs are in force.
func (w *workspace) registered() map[string]config.Service {
	w.T.Helper()
	registry, err := w.Table.LoadRegistry(w.T.Context())
	w.Must(err)
	return registry.Services
}
