package stack

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "write the Terraform modules' spec.json files")

func TestTheModulesSpecsAreUpToDate(t *testing.T) {
	installation, network, err := DescribeForTerraform()
	if err != nil {
		t.Fatal(err)
	}
	checkSpec(t, "install", installation)
	checkSpec(t, "network", network)
}

func checkSpec[T any](t *testing.T, module string, spec T) {
	want, err := json.MarshalIndent(spec, "", "  ")
	path := filepath.Join("../../../terraform", module, "spec.json")
	if want = append(want, '\n'); err == nil && *update {
		err = os.WriteFile(path, want, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(path); string(got) != string(want) {
		t.Errorf("run go test ./internal/install/stack -update, as %s is out of date (-has +should have):\n%s", path, cmp.Diff(string(got), string(want)))
	}
}
