package cli

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
)

// version is set by the linker, in make dist and make install.
var version string

type versionCommand struct{}

// Help is the long part of --help.
func (versionCommand) Help() string {
	return `Examples:

    cutover version --json`
}

func (versionCommand) Run(s *session) error {
	build := struct {
		Version  string `json:"version"`
		Go       string `json:"go"`
		Platform string `json:"platform"`
	}{cmp.Or(version, moduleVersion()), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
	if s.JSON {
		return printJSON(s, build)
	}
	_, err := fmt.Fprintf(s.stdout, "cutover %s (%s, %s)\n", build.Version, build.Go, build.Platform)
	return err
}

// moduleVersion returns the version that go build or go install recorded in the binary, or "devel".
func moduleVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
