network: {subnets: [subnet-0aa11bb22cc33dd44], security_groups: [sg-0aa11bb22cc33dd44]}
defaults:
  check_timeout: 3s
  check_passes: 1
services:
  api:
    asg: {name: api}
    ami: {name: "api-*", tags: {Stage: prod}}
    roles: [api-instance]
  web:
    ecs: {cluster: shop}
    codedeploy: {application: shop, deployment_group: web}
    roles: [web-task, web-exec]
    images: [{repository: shop/web, tag: latest}]
  cart:
    ecs: {cluster: shop}
    codedeploy: {application: shop, deployment_group: cart}
    roles: [cart-task, cart-exec]
    approval: required
    images: [{repository: shop/cart, semver: ">=1.4 <2", ignore: [1.6.0], containers: [app]}]
  jobs:
    ecs: {cluster: shop}
    codedeploy: {application: shop, deployment_group: jobs}
    roles: [jobs-task, jobs-exec]
    approval: required
    images: [{repository: shop/jobs, pattern: '^main-(\d+)$', order: number}]
