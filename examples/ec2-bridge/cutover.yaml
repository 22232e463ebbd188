# One bridge-mode service on an EC2 host, with dynamic host ports, deployed by CodeDeploy.
name: cutover

# Where the probe runs. It must reach the host's dynamic ports.
network:
  subnets: [subnet-0aa11bb22cc33dd44]
  security_groups: [sg-0aa11bb22cc33dd44]

services:
  web:
    ecs: {cluster: reports, service: web}
    codedeploy: {application: reports, deployment_group: web}
    roles: [web-exec]
    images:
      - repository: reports/web
        tag: latest
    checks:
      - path: /healthz
        status: 200
