package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestSaysWhatIsWrongBeforeStartingTheCDK(t *testing.T) {
	example, err := os.ReadFile("../../examples/fargate/cutover.yaml")
	if err != nil {
		t.Fatal(err)
	}
	bound := "account: \"111122223333\"\nregion: eu-west-1\n" + string(example)

	for name, test := range map[string]struct {
		yaml, config, account, region string
		exit                          int
		want                          string
	}{
		"a misspelt key":  {yaml: "servces: {}\n", exit: 2, want: "cutover.yaml:1:1"},
		"a missing file":  {yaml: bound, config: "other.yaml", exit: 2, want: "other.yaml"},
		"another account": {yaml: bound, account: "444455556666", region: "eu-west-1", exit: 2, want: "444455556666"},
		"another region":  {yaml: bound, account: "111122223333", region: "us-east-1", exit: 2, want: "us-east-1"},
		"only no Node":    {yaml: bound, exit: 1, want: "needs Node.js"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			if err := os.WriteFile(filepath.Join(dir, "cutover.yaml"), []byte(test.yaml), 0o600); err != nil {
				t.Fatal(err)
			}
			t.Chdir(dir)
			t.Setenv("PATH", dir)
			t.Setenv("JSII_NODE", "")
			t.Setenv("CUTOVER_CONFIG", test.config)
			t.Setenv("CDK_DEFAULT_ACCOUNT", test.account)
			t.Setenv("CDK_DEFAULT_REGION", test.region)

			var stderr strings.Builder
			if exit := run(&stderr); exit != test.exit || !strings.Contains(stderr.String(), test.want) {
				t.Errorf("exit %d with %q, want %d with %q", exit, stderr.String(), test.exit, test.want)
			}
		})
	}
}
