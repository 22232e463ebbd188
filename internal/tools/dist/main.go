// Command dist writes the release archives and their checksums. `make dist` runs it in the root of
// a clone, once the functions are built.
package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// release is what to build, and where to put it.
type release struct {
	version, cdkVersion, out string
	functions, platforms     []string
}

var (
	supported    = []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"}
	validVersion = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9.+_-]*$`)
)

func main() {
	var r release
	flag.StringVar(&r.version, "version", "", "what `cutover version` prints")
	flag.StringVar(&r.cdkVersion, "cdk", "", "the version of the CDK CLI that stack.sh runs")
	flag.StringVar(&r.out, "out", "", "the folder to write to")
	functions := flag.String("functions", "", "the folders under dist/ that hold a bootstrap")
	zipOnly := flag.Bool("zip", false, "only write functions/<name>.zip, which terraform/install uploads")
	flag.Parse()
	r.functions, r.platforms = strings.Fields(*functions), flag.Args()
	write := r.write
	if *zipOnly {
		write = r.writeZips
	}
	if err := write(); err != nil {
		fmt.Fprintln(os.Stderr, "make dist:", err)
		os.Exit(1)
	}
}

func (r release) validate() error {
	var problems []error
	if !validVersion.MatchString(r.version) {
		problems = append(problems, fmt.Errorf("VERSION %q can't be part of a file's name: use letters, digits and .+_-", r.version))
	}
	if len(r.platforms) == 0 {
		problems = append(problems, errors.New("PLATFORMS is empty"))
	}
	for _, platform := range r.platforms {
		if !slices.Contains(supported, platform) {
			problems = append(problems, fmt.Errorf("PLATFORMS has %q, which is none of %s", platform, strings.Join(supported, ", ")))
		}
	}
	return errors.Join(problems...)
}

func (r release) write() error {
	if err := r.validate(); err != nil {
		return err
	}
	shared, err := r.sharedFiles()
	if err != nil {
		return err
	}
	if err := os.MkdirAll(r.out, 0o755); err != nil {
		return err
	}
	var sums strings.Builder
	for _, platform := range slices.Compact(slices.Sorted(slices.Values(r.platforms))) {
		programs, err := r.programs(platform)
		if err != nil {
			return err
		}
		name := fmt.Sprintf("cutover_%s_%s", r.version, strings.Replace(platform, "/", "_", 1))
		sum, err := save(filepath.Join(r.out, name+".tar.gz"), name, slices.Concat(shared, programs))
		if err != nil {
			return err
		}
		fmt.Println(filepath.Join(r.out, name+".tar.gz"))
		fmt.Fprintf(&sums, "%x  %s.tar.gz\n", sum, name)
	}
	return os.WriteFile(filepath.Join(r.out, "SHA256SUMS"), []byte(sums.String()), 0o644)
}

// save writes an archive and returns its checksum.
func save(path, top string, files []file) ([]byte, error) {
	out, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if err := errors.Join(writeTarGz(io.MultiWriter(out, hash), top, files), out.Close()); err != nil {
		return nil, fmt.Errorf("write %s: %w", path, err)
	}
	return hash.Sum(nil), nil
}
