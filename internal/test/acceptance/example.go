package acceptance

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// These are the names of the resources in examples/fargate.
const (
	service     = "api"
	cluster     = "shop"
	application = "shop"
	group       = "prod"
	balancer    = "shop"
	repository  = "shop/api"
)

// containerPort is where the trial's images serve HTTPS.
const containerPort = 8443

// example is the trial's copy of examples/fargate.
type example struct{ module, configPath string }

const overridesFormat = `module "cutover" {
  name = %q
}

resource "aws_ecr_repository" "api" {
  force_delete = true
}
`

const configFormat = `name: %s
account: %q
region: %q
network: {subnets: %s, security_groups: [%q]}
services:
  api:
    ecs: {cluster: shop, service: api}
    codedeploy: {application: shop, deployment_group: prod}
    roles: [api-task, api-exec]
    images: [{repository: shop/api, tag: latest}]
    checks: [{path: /healthz, body_contains: ok}]
    check_timeout: 20s
`

func writeExample(source, folder, name, account, region string, network Network) (example, error) {
	module := filepath.Join(folder, "examples", "fargate")
	e := example{module, filepath.Join(module, "cutover.yaml")}
	for _, part := range []string{"examples/fargate", "terraform", "terraform/guard"} {
		if err := copyCode(filepath.Join(source, part), filepath.Join(folder, part)); err != nil {
			return e, err
		}
	}
	variables, err := json.Marshal(struct {
		Network
		ContainerPort   int `json:"container_port"`
		HealthCheckPort int `json:"health_check_port"`
	}{network, containerPort, 8080})
	if err != nil {
		return e, err
	}
	subnets, err := json.Marshal(network.PrivateSubnets)
	if err != nil {
		return e, err
	}
	return e, errors.Join(
		os.WriteFile(filepath.Join(module, "terraform.tfvars.json"), variables, 0o600),
		os.WriteFile(filepath.Join(module, "trial_override.tf"), fmt.Appendf(nil, overridesFormat, name), 0o600),
		// Restrict Terraform to the account and region that the user confirmed, as the config restricts the stack.
		os.WriteFile(filepath.Join(module, "trial.tf"), fmt.Appendf(nil, "provider \"aws\" {\n  region              = %q\n  allowed_account_ids = [%q]\n}\n", region, account), 0o600),
		os.WriteFile(filepath.Join(module, "trial_asker.tf"), fmt.Appendf(nil, experimentRole, name), 0o600),
		os.WriteFile(e.configPath, fmt.Appendf(nil, configFormat, name, account, region, subnets, network.HookSecurityGroup), 0o600),
	)
}

// copyCode copies only a module's .tf files. If it copied the state of an example that is in use, the trial would
// destroy that example's resources.
func copyCode(from, to string) error {
	entries, err := os.ReadDir(from)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, entry := range entries {
		if !strings.HasSuffix(entry.Name(), ".tf") {
			continue
		}
		code, err := os.ReadFile(filepath.Join(from, entry.Name()))
		if err != nil {
			return err
		}
		if strings.Contains(string(code), `backend "`) || strings.Contains(string(code), "cloud {") {
			return fmt.Errorf("%s has a backend, whose state the trial would destroy: use a fresh clone", filepath.Join(from, entry.Name()))
		}
		if err := os.WriteFile(filepath.Join(to, entry.Name()), code, 0o600); err != nil {
			return err
		}
	}
	return nil
}
