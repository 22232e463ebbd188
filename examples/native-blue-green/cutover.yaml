# One Fargate service that ECS itself deploys blue/green. It has no codedeploy key.
name: cutover

# Where the probe runs. It must reach the tasks' ports.
network:
  subnets: [subnet-0aa11bb22cc33dd44]
  security_groups: [sg-0aa11bb22cc33dd44]

services:
  api:
    ecs: {cluster: shop, service: api}
    roles: [api-task, api-exec]
    images:
      - repository: shop/api
        tag: latest
    checks:
      - path: /healthz
        status: 200
