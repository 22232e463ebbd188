package harness

import (
	"strings"
	"time"

	"github.com/cutover/cutover/internal/sim/fakeaws/fixtures"
)

// Fargate is one task behind an HTTPS listener, with no test listener. Traffic reaches the task
// over HTTPS and the health check over plain HTTP on another port. The ports stand in for 443 and
// 80, which only root may listen on.
var Fargate = fixtures.Spec{
	HTTPS: true, Protocol: "HTTPS", Port: 8443, Exec: true,
	HealthCheck:       fixtures.HealthCheck{Protocol: "HTTP", Port: 8080, Path: "/healthz"},
	RollbackOnFailure: true, TerminationWait: time.Minute,
}

// Network is the line of cutover.yaml that lets the probe reach tasks directly.
const Network = "network: {subnets: [subnet-0aa11bb22cc33dd44], security_groups: [sg-0aa11bb22cc33dd44]}\n"

// Settings is the cutover.yaml for the default Service. Its checks are short, because they run in real time. It ends inside the
// service, so that a test can append keys.
const Settings = Network + `services:
  api:
    ecs: {cluster: shop, service: api}
    codedeploy: {application: shop, deployment_group: prod}
    roles: [api-task, api-exec]
    images: [{repository: shop/api, tag: latest}]
    check_timeout: 3s
    check_passes: 1
`

// Checks can be appended to Settings. A version from PushBroken fails these checks.
const Checks = `    checks: [{path: /healthz, status: 200, body_matches: ^ok}, {path: /checkout}]
`

// ECSControllerSettings is Settings for a service that ECS deploys itself.
var ECSControllerSettings = strings.Replace(Settings, "    codedeploy: {application: shop, deployment_group: prod}\n", "", 1)
