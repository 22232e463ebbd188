package infra

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install"
)

// The files of a function's bundle.
const (
	executable = "bootstrap"
	configFile = "cutover.json"
)

func binaries(plan install.Installation) []string {
	var names []string
	for _, f := range plan.Functions {
		names = append(names, f.Binary)
	}
	return sortedSet(names)
}

// readsConfig is false for the probe, which an edit of the config then leaves alone.
func readsConfig(binary string) bool { return binary != install.BinaryProbe }

// bundle fills a folder under out for each binary in dist. The config travels in it because
// Lambda's environment holds only 4 KB.
func bundle(out, dist string, plan install.Installation, cfg *config.Config) error {
	settings, err := cfg.MarshalValidated()
	if err != nil {
		return err
	}
	var problems []error
	for _, name := range binaries(plan) {
		err := bundleProgram(filepath.Join(out, name), filepath.Join(dist, name, executable))
		if err == nil && readsConfig(name) {
			err = writeFile(filepath.Join(out, name, configFile), settings, 0o644)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func bundleProgram(dir, binary string) error {
	program, err := os.ReadFile(binary)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing: run make build", binary)
	}
	if err != nil {
		return err
	}
	if !isLinuxARM64(program) {
		return fmt.Errorf("%s is not a linux/arm64 program: run make build without GOOS or GOARCH", binary)
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	return writeFile(filepath.Join(dir, executable), program, 0o755)
}

// isLinuxARM64 catches what Lambda would accept at deployment, and then fail on at every event.
func isLinuxARM64(program []byte) bool {
	file, err := elf.NewFile(bytes.NewReader(program))
	if err != nil {
		return false
	}
	return file.Machine == elf.EM_AARCH64 && (file.OSABI == elf.ELFOSABI_NONE || file.OSABI == elf.ELFOSABI_LINUX)
}

// writeFile ignores the umask: Lambda runs a function as a user that doesn't own its files.
func writeFile(path string, data []byte, mode fs.FileMode) error {
	if err := os.WriteFile(path, data, mode); err != nil {
		return err
	}
	return os.Chmod(path, mode)
}
