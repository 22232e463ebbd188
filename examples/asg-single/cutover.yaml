# An Auto Scaling group of one instance. The newest of this account's AMIs named web-* deploys.
name: cutover

# Where the probe runs. It must reach the instances' port.
network:
  subnets: [subnet-0aa11bb22cc33dd44]
  security_groups: [sg-0aa11bb22cc33dd44]

services:
  web:
    asg: {name: web}
    roles: [web-instance]
    ami:
      name: web-*
      owners: [self]
    checks:
      - path: /healthz
        status: 200
