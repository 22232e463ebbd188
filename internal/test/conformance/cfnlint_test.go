//go:build conformance

package conformance

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cutover/cutover/internal/sim/fakeaws"
	"github.com/cutover/cutover/internal/test/harness"
)

// newerThanTheLinter matches the two properties and the runtime that AWS added after the pinned cfn-lint was released.
var newerThanTheLinter = regexp.MustCompile(`^Invalid Property Resources/\w+/Properties/(DeletionProtectionEnabled|LoggingConfig)$|^You must specify a valid value for Runtime \(provided\.al2023\)`)

func TestCfnLintPassesTheStack(t *testing.T) {
	t.Parallel()
	example, err := os.ReadFile(filepath.Join(root, "examples", "fargate", "cutover.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	var manyServices strings.Builder
	manyServices.WriteString("services:\n")
	for i := range 100 {
		fmt.Fprintf(&manyServices, "  payments-%[1]d: {ecs: {cluster: shop}, codedeploy: {application: payments-gateway-%[1]d, deployment_group: prod},"+
			" roles: [payments-%[1]d], images: [{repository: shop/payments-%[1]d, tag: latest}]}\n", i)
	}
	for name, test := range map[string]struct{ yaml, region string }{
		"anywhere":     {"notify: {sns_topic: \"arn:aws:sns:eu-west-1:111122223333:deploys\"}\n" + string(example), "eu-west-1"},
		"100 services": {manyServices.String(), "us-east-1"},
		"registry":     {"registered_services: true\n" + string(example), "us-east-1"},
		"GovCloud":     {"region: us-gov-west-1\n" + string(example), "us-gov-west-1"},
		"China":        {"region: cn-north-1\n" + string(example), "cn-north-1"},
	} {
		t.Run(name, func(t *testing.T) {
			h, folder := harness.New(t, fakeaws.Options{}), t.TempDir()
			h.Must(os.WriteFile(filepath.Join(folder, "template.json"), h.Template(test.yaml), 0o600))
			// W3005 reports a DependsOn that a reference already implies. The CDK writes such a DependsOn for each
			// function's role.
			got := run(h, folder, nil, "cfn-lint", "--template", "template.json", "--regions", test.region, "--ignore-checks", "W3005", "--format", "json")
			var findings []struct{ Message string }
			if err := json.Unmarshal([]byte(got.stdout), &findings); err != nil {
				t.Fatalf("exit %d: %v\n%s%s", got.code, err, got.stdout, got.stderr)
			}
			for _, finding := range findings {
				if !newerThanTheLinter.MatchString(finding.Message) {
					t.Error(finding.Message)
				}
			}
		})
	}
}
