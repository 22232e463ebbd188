# Two Fargate services behind host rules on one load balancer, with a test listener and a canary.
name: cutover

# Where the probe runs. It must reach the tasks' ports.
network:
  subnets: [subnet-0aa11bb22cc33dd44]
  security_groups: [sg-0aa11bb22cc33dd44]

defaults:
  ecs: {cluster: shop}
  codedeploy: {application: shop}
  roles: [shop-exec]
  checks:
    - path: /healthz
      status: 200

services:
  api:
    codedeploy: {deployment_group: api}
    images:
      - repository: shop/api
        tag: latest
  web:
    codedeploy: {deployment_group: web}
    images:
      - repository: shop/web
        tag: latest
