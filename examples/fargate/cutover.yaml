# One Fargate service behind an HTTPS listener, deployed by CodeDeploy, with no test listener.
name: cutover

# Where the probe runs. It must reach the tasks' ports.
network:
  subnets: [subnet-0aa11bb22cc33dd44]
  security_groups: [sg-0aa11bb22cc33dd44]

services:
  api:
    ecs: {cluster: shop, service: api}
    codedeploy: {application: shop, deployment_group: prod}
    roles: [api-task, api-exec]
    images:
      - repository: shop/api
        tag: latest
    checks:
      - path: /healthz
        status: 200
