package infra

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/cutover/cutover/internal/config"
	"github.com/cutover/cutover/internal/install/stack"
)

// executable is the file name that Lambda's provided runtimes run.
const executable = "bootstrap"

// bundle makes a folder under out for each binary that the functions run, with the binary from dist and the config.
func bundle(out, dist string, functions []stack.Function, cfg *config.Config) error {
	settings, err := cfg.MarshalValidated()
	if err != nil {
		return err
	}
	configFiles := map[string]string{}
	for _, f := range functions {
		configFiles[f.Binary] = f.ConfigFile
	}
	var problems []error
	for _, binary := range slices.Sorted(maps.Keys(configFiles)) {
		err := bundleProgram(filepath.Join(out, binary), filepath.Join(dist, binary, executable))
		if err == nil && configFiles[binary] != "" {
			err = writeFile(filepath.Join(out, binary, configFiles[binary]), settings, 0o644)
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
