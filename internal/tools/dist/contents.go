package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/cutover/cutover/internal/lib/parallel"
)

const versionVariable = "github.com/cutover/cutover/internal/cli.version"

// sharedFiles returns the files that are the same in every platform's archive.
func (r release) sharedFiles() ([]file, error) {
	// Only files that git tracks are shipped. Running an example leaves Terraform state and variables in its folder.
	list := exec.Command("git", "ls-files", "-z", "CHANGELOG.md", "LICENSE", "README.md", "cutover.schema.json", "docs", "examples", "terraform")
	list.Stderr = os.Stderr
	tracked, err := list.Output()
	if err != nil {
		return nil, fmt.Errorf("list the files of this clone with git: %w", err)
	}
	var files []file
	for name := range strings.FieldsFuncSeq(string(tracked), func(c rune) bool { return c == 0 }) {
		data, err := os.ReadFile(name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, regular, data})
	}

	for _, function := range r.functions {
		built, err := functionFiles(function)
		if err != nil {
			return nil, err
		}
		files = append(files, built.program, built.zip)
	}

	script, err := os.ReadFile("scripts/stack.sh")
	if err != nil {
		return nil, err
	}
	settings, err := os.ReadFile("cdk.json")
	if err != nil {
		return nil, err
	}
	const fromSource = `"go run ./infra/app"`
	if !bytes.Contains(settings, []byte(fromSource)) {
		return nil, fmt.Errorf("the app in cdk.json is not %s", fromSource)
	}
	return append(files,
		file{"stack.sh", executable, bytes.ReplaceAll(script, []byte("@CDK_VERSION@"), []byte(r.cdkVersion))},
		file{"cdk.json", regular, bytes.Replace(settings, []byte(fromSource), []byte(`"./cutover-stack"`), 1)},
	), nil
}

// builtFunction is a function's program, and the zip that Lambda takes it in.
type builtFunction struct{ program, zip file }

func functionFiles(function string) (builtFunction, error) {
	name := path.Join("dist", function, "bootstrap")
	program, err := os.ReadFile(name)
	if err != nil {
		return builtFunction{}, err
	}
	zipped, err := zipOf(file{"bootstrap", executable, program})
	return builtFunction{file{name, executable, program}, file{path.Join("functions", function+".zip"), regular, zipped}}, err
}

// writeZips puts each function's zip where an archive has it, so that the Terraform modules work from a clone too.
func (r release) writeZips() error {
	return parallel.Each(r.functions, runtime.NumCPU(), func(_ int, function string) error {
		built, err := functionFiles(function)
		if err != nil {
			return err
		}
		return os.WriteFile(built.zip.name, built.zip.data, built.zip.mode)
	})
}

// programs builds the CLI and the CDK app.
func (r release) programs(platform string) ([]file, error) {
	folder, err := os.MkdirTemp("", "cutover-dist-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	system, processor, _ := strings.Cut(platform, "/")
	build := exec.Command("go", "build", "-trimpath", "-buildvcs=false", "-ldflags", "-s -w -X "+versionVariable+"="+r.version,
		"-o", folder+string(filepath.Separator), "./cmd/cutover", "./infra/app")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor, "GOAMD64=v1", "GOARM64=v8.0")
	build.Stderr = os.Stderr
	if err := build.Run(); err != nil {
		return nil, fmt.Errorf("build for %s: %w", platform, err)
	}
	var files []file
	for built, name := range map[string]string{"cutover": "cutover", "app": "cutover-stack"} {
		data, err := os.ReadFile(filepath.Join(folder, built))
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, executable, data})
	}
	return files, nil
}
