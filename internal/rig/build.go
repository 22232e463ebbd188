// Package rig is the test bench for the real function binaries: a sandbox, services in it, and
// users who count what they lose.
package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"testing"

	// The test cache can't see what Main builds. These make a change to a function run the tests again.
	_ "github.com/cutover/cutover/internal/function/deploy"
	_ "github.com/cutover/cutover/internal/function/guard"
	_ "github.com/cutover/cutover/internal/function/hook"
	_ "github.com/cutover/cutover/internal/function/record"
)

var binaries string

// Main builds the functions, runs the tests and exits. Call it from TestMain.
func Main(m *testing.M) {
	folder, err := os.MkdirTemp("", "cutover-functions-")
	if err == nil {
		binaries = folder
		err = build()
	}
	code := 1
	if err == nil {
		code = m.Run()
	} else {
		fmt.Fprintln(os.Stderr, "build the functions:", err)
	}
	_ = os.RemoveAll(folder)
	os.Exit(code)
}

func build() error {
	args := []string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", binaries + string(filepath.Separator)}
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		args = append(args, "-race")
	}
	command := exec.Command("go", append(args, "github.com/cutover/cutover/functions/...")...)
	command.Stdout, command.Stderr = os.Stderr, os.Stderr
	return command.Run()
}

func command(binary string) []string { return []string{filepath.Join(binaries, binary)} }
