package architecture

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
	root   = "../.."
)

// Each name stands for a package and those below it.
var (
	sdk = []string{"github.com/aws/aws-sdk-go-v2", "github.com/aws/smithy-go"}
	cdk = []string{"infra", "github.com/aws/aws-cdk-go", "github.com/aws/constructs-go", "github.com/aws/jsii-runtime-go"}
	cli = []string{"cmd", "internal/cli", "internal/term", "internal/platform/account", "internal/platform/survey", "internal/platform/discover",
		"internal/schema", "github.com/google/jsonschema-go", "github.com/alecthomas/kong"}

	adapters = []string{"internal/platform", "internal/store"}
	tooling  = []string{"internal/sim", "internal/sandbox", "internal/rig", "internal/bench", "internal/demo", "internal/playground", "internal/acceptance", "github.com/truora/minidyn"}
	useCases = []string{"internal/reconcile", "internal/recorder", "internal/hook", "internal/guard", "internal/fleet", "internal/inquiry"}
	pure     = []string{
		"internal/release", "internal/tagpolicy", "internal/freeze", "internal/routing", "internal/trigger", "internal/imageref", "internal/reason",
		"internal/verdict", "internal/fault", "internal/install", "internal/yamlread", "internal/vars", "internal/reach", "shared",
		"internal/config", "internal/fate", "internal/diff", "internal/doctor", "internal/adopt",
	}
)

func within(path string, trees ...[]string) bool {
	return slices.ContainsFunc(slices.Concat(trees...), func(tree string) bool { return path == tree || strings.HasPrefix(path, tree+"/") })
}

type pkg struct {
	path          string
	imports, deps []string
}

// packages lists the module's own. Their paths are relative to it; a library's is whole, and the
// standard library's begin with std/.
func packages(t *testing.T) []pkg {
	// The test cache doesn't see what a child process reads, so it is shown the folders.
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
	simulator := in([]string{"internal/sim"})
	for _, rule := range []struct {
		name string
		// direct rules look only at a package's own imports.
		direct           bool
		binds, forbidden func(path string) bool
	}{
		{
			// text/template keeps the linker from pruning methods, which the SDK has thousands of.
			name:  "no function links the CDK, the CLI, the simulator, gRPC or templates",
			binds: in([]string{"functions"}), forbidden: in(cdk, cli, tooling, []string{"std/text/template", "google.golang.org/grpc"}),
		},
		{
			name:  "the CLI, and so the demo, needs no CDK and no Node",
			binds: in([]string{"cmd"}), forbidden: in(cdk, []string{"internal/rig"}),
		},
		{
			name: "only adapters and tooling import the SDK", direct: true,
			binds: func(path string) bool { return !within(path, adapters, tooling) }, forbidden: in(sdk),
		},
		{
			name:  "use cases reach AWS only through their own interfaces",
			binds: in(useCases, []string{"internal/smoke"}), forbidden: in(adapters, sdk),
		},
		{
			name:  "pure packages use only each other, and no network",
			binds: in(pure), forbidden: func(path string) bool {
				return own(path) && !within(path, pure) || within(path, sdk, []string{"std/net/http"})
			},
		},
		{
			name:  "the simulator shares nothing with the product",
			binds: simulator, forbidden: func(path string) bool { return own(path) && !simulator(path) },
		},
	} {
		t.Run(rule.name, func(t *testing.T) {
			bound := slices.DeleteFunc(slices.Clone(all), func(p pkg) bool { return !rule.binds(p.path) })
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
