# Two services of one shop.
format: 1
name: shop
account: "012345678901"
region: eu-west-1
network:
  subnets: [subnet-0aa11bb22cc33dd44, subnet-0aa11bb2]
  security_groups: [sg-0aa11bb22cc33dd44]
defaults:
  ecs: {cluster: shop}
  codedeploy:
    application: shop
  roles: [shop-*]
services:
  api:
    codedeploy: {deployment_group: api-prod}
    roles: [api-task, api-exec]
    images:
      - repository: shop/api
        tag: "1.10"
        containers:
          - app
    checks:
      - path: /healthz
        status: 200
        body_contains: "café ok"
      - path: /ready
    check_timeout: 90s
  web:
    mode: observe
    ecs:
      service: storefront
    codedeploy:
      deployment_group: web-prod
