//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// largeConfig returns a config of 500 services, each with the given number of image rules. entry is the format of a
// rule, and takes the rule's index.
func largeConfig(images int, entry string) []byte {
	text := []byte("defaults: {ecs: {cluster: shop}}\nservices:\n")
	for service := range 500 {
		text = fmt.Appendf(text, "  s%d:\n    images:\n", service)
		for image := range images {
			text = fmt.Appendf(text, "    - "+entry+"\n", image)
		}
	}
	return text
}

// largeConfigs measures cutover validate on files that are at the size limit, either as YAML or as the JSON that the
// functions load.
func (t table) largeConfigs(test *testing.T) {
	for _, c := range []struct {
		name  string
		text  []byte
		lines int
	}{
		{"patterns", largeConfig(90, `{repository: r%d, pattern: '^v(\d+)$'}`), 1},
		{"patterns that repeat", largeConfig(1, `{repository: r%d, pattern: '`+strings.Repeat(`\w{1000}`, 430)+`'}`), 1},
		{"tags to ignore", largeConfig(1, `{repository: r%d, semver: '*', ignore: [`+strings.Repeat("a*, ", 780)+`a]}`), 1},
		{"mistakes", largeConfig(90, `{repository: R%d, pattern: '^v(\d+$'}`), 102},
	} {
		file := filepath.Join(test.TempDir(), "cutover.yaml")
		if err := os.WriteFile(file, c.text, 0o600); err != nil {
			test.Fatal(err)
		}
		cmd := exec.Command(program("cutover"), "validate", "--config", file)
		cmd.Env = []string{"AWS_EC2_METADATA_DISABLED=true"}
		out, err := cmd.CombinedOutput()
		if lines := strings.Count(string(out), "\n"); lines != c.lines || (err == nil) != (lines == 1) {
			test.Fatalf("%s: %v, after %d lines:\n%.1000s", c.name, err, lines, out)
		}
		resident := int(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10
		t.row(fmt.Sprintf("Validating %s of %s", mb(len(c.text)), c.name), mb(resident), fmt.Sprintf("%s of CPU; %d lines", ms(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()), c.lines),
			"200 MB", resident < 200*megabyte)
	}
}
