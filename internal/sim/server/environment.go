package server

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cutover/cutover/internal/install"
)

// UnsetPrefixes start the variables that could lead a command past the simulator, such as a profile or
// one service's own endpoint. Terraform's provider reads endpoints from the second kind too.
var UnsetPrefixes = []string{"AWS_", "TF_AWS_"}

const heading = "# Written by cutover sim. It points this shell at the simulator, and away from AWS."

// Variable is one to export.
type Variable struct{ Name, Value string }

// Environment is what points a command at the playground and the config, once the variables with
// UnsetPrefixes are gone.
func (p *Server) Environment(configPath string) []Variable {
	var all []Variable
	for _, entry := range p.box.Env() {
		name, value, _ := strings.Cut(entry, "=")
		all = append(all, Variable{name, value})
	}
	return append(all, Variable{install.EnvConfig, configPath})
}

var plainWord = regexp.MustCompile(`^[\w./:,-]+$`)

// Quote writes a text as one word for a POSIX shell.
func Quote(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Script sets the variables in a POSIX shell. It looks for those to unset as it runs, since it is meant
// for another shell than this process's.
func Script(variables []Variable) string {
	var script strings.Builder
	// zsh refuses an unset with no name.
	script.WriteString("unset AWS_PROFILE $(env | LC_ALL=C sed -n")
	for _, prefix := range UnsetPrefixes {
		fmt.Fprintf(&script, ` -e 's/^\(%s[A-Za-z0-9_]*\)=.*/\1/p'`, prefix)
	}
	script.WriteString(")\n")
	for _, v := range variables {
		fmt.Fprintf(&script, "export %s=%s\n", v.Name, Quote(v.Value))
	}
	return script.String()
}

// CheckEnvFile refuses a path that holds anything but an earlier run's script.
func CheckEnvFile(path string) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	} else if err != nil {
		return err
	}
	if info.Mode().IsRegular() {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
		if start, err := io.ReadAll(io.LimitReader(file, int64(len(heading)))); err != nil || len(start) == 0 || string(start) == heading {
			return err
		}
	}
	return fmt.Errorf("%s exists, and cutover sim did not write it; name another file", path)
}

// WriteEnvFile writes the script whole or not at all, so that no shell reads half of it.
func WriteEnvFile(path string, variables []Variable) error {
	file, err := os.CreateTemp(filepath.Dir(path), ".cutover-sim-")
	if err != nil {
		return err
	}
	_, err = file.WriteString(heading + "\n" + Script(variables))
	if err = errors.Join(err, file.Close()); err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name()) // the first error says more
	}
	return err
}
