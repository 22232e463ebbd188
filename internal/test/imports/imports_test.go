package imports

import (
	"io/fs"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const (
	module = "github.com/cutover/cutover/"
	root   = "../../.."
)

// Each path stands for a package and every package below it, so a new package gets the rules of the folder that it is
// put in.
var (
	sdk = []string{"github.com/aws/aws-sdk-go-v2", "github.com/aws/smithy-go"}
	cdk = []string{"infra", "github.com/aws/aws-cdk-go", "github.com/aws/constructs-go", "github.com/aws/jsii-runtime-go"}
	cli = []string{"cmd", "internal/cli", "internal/config/schema", "github.com/google/jsonschema-go", "github.com/alecthomas/kong"}

	lib         = []string{"internal/lib"}
	pure        = []string{"internal/domain", "internal/config", "internal/install", "shared"}
	controllers = []string{"internal/controller"}
	adapters    = []string{"internal/aws", "internal/platform", "internal/cli/aws"}
	simulator   = []string{"internal/sim", "github.com/truora/minidyn"}
	fakeAWS     = []string{"internal/sim/fakeaws"}
	unshipped   = []string{"internal/test", "internal/tools"}
)

func within(path string, trees ...[]string) bool {
	return slices.ContainsFunc(slices.Concat(trees...), func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

type pkg struct {
	path          string
	imports, deps []string
}

// packages lists the module's own packages. A path in this module is relative to the module, a library's path is whole,
// and a path in the standard library gets the prefix std/.
func packages(t *testing.T) []pkg {
	// Go's test cache doesn't track what the child process go list reads. Walking the folders here makes a change to
	// them invalidate a cached result.
	for _, tree := range []string{"cmd", "functions", "infra", "internal", "shared"} {
		if err := filepath.WalkDir(filepath.Join(root, tree), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
	var stderr strings.Builder
	// The functions are built with this tag. Without it, Lambda's library links net/rpc and its templates.
	list := exec.CommandContext(t.Context(), "go", "list", "-tags", "lambda.norpc", "-f", `{{.ImportPath}};{{join .Imports " "}};{{join .Deps " "}}`, "./...")
	list.Dir, list.Stderr = root, &stderr
	out, err := list.Output()
	if err != nil {
		t.Fatalf("go list: %v\n%s", err, &stderr)
	}
	paths := func(text string) []string {
		all := strings.Fields(text)
		for i, path := range all {
			if host, _, _ := strings.Cut(path, "/"); !strings.Contains(host, ".") {
				path = "std/" + path
			}
			all[i] = strings.TrimPrefix(path, module)
		}
		return all
	}
	var all []pkg
	for line := range strings.Lines(string(out)) {
		parts := strings.Split(line, ";")
		all = append(all, pkg{paths(parts[0])[0], paths(parts[1]), paths(parts[2])})
	}
	return all
}

func TestImportsPointOneWay(t *testing.T) {
	all := packages(t)
	own := func(path string) bool { return slices.ContainsFunc(all, func(p pkg) bool { return p.path == path }) }
	in := func(trees ...[]string) func(string) bool {
		return func(path string) bool { return within(path, trees...) }
	}
	ownExcept := func(trees ...[]string) func(string) bool {
		return func(path string) bool { return own(path) && !within(path, trees...) }
	}
	for _, rule := range []struct {
		name string
		// direct limits the rule to a package's own imports. Otherwise it covers all transitive dependencies.
		direct               bool
		appliesTo, forbidden func(path string) bool
	}{
		{
			// text/template keeps the linker from pruning unused methods, and the SDK has thousands of them.
			name:      "no function links the CDK, the CLI, the simulator, gRPC or templates",
			appliesTo: in([]string{"functions"}), forbidden: in(cdk, cli, simulator, unshipped, []string{"std/text/template", "google.golang.org/grpc"}),
		},
		{
			name:      "the CLI, and so the demo, needs no CDK and no Node",
			appliesTo: in([]string{"cmd"}), forbidden: in(cdk, unshipped),
		},
		{
			name: "only adapters, the simulator and the harnesses import the SDK", direct: true,
			appliesTo: ownExcept(adapters, simulator, unshipped), forbidden: in(sdk),
		},
		{
			name: "controllers and the packages under the CLI reach AWS only through their own interfaces",
			appliesTo: func(path string) bool {
				return within(path, controllers) || strings.HasPrefix(path, "internal/cli/") && !within(path, adapters)
			},
			forbidden: in(adapters, sdk),
		},
		{
			name:      "pure packages use only each other and lib, and no network",
			appliesTo: in(pure), forbidden: func(path string) bool {
				return ownExcept(pure, lib)(path) || within(path, sdk, []string{"std/net/http"})
			},
		},
		{name: "lib knows nothing of cutover", appliesTo: in(lib), forbidden: ownExcept(lib)},
		{name: "the fake AWS shares nothing with the product", appliesTo: in(fakeAWS), forbidden: ownExcept(fakeAWS)},
	} {
		t.Run(rule.name, func(t *testing.T) {
			bound := slices.DeleteFunc(slices.Clone(all), func(p pkg) bool { return !rule.appliesTo(p.path) })
			if len(bound) == 0 {
				t.Fatal("the rule binds no package")
			}
			for _, p := range bound {
				used := p.deps
				if rule.direct {
					used = p.imports
				}
				if i := slices.IndexFunc(used, rule.forbidden); i >= 0 {
					t.Errorf("%s depends on %s", p.path, used[i])
				}
			}
		})
	}
}
