# The ARNs are worked out, not looked up, so that Terraform's role needs no more permissions.

data "aws_caller_identity" "current" {
  count = var.deployment_controller == "ECS" ? 1 : 0
}

data "aws_region" "current" {
  count = var.deployment_controller == "ECS" ? 1 : 0
}

locals {
  region = one(data.aws_region.current[*].region)

  lifecycle_hook = one([for caller in data.aws_caller_identity.current : {
    hook_target_arn  = "arn:${split(":", caller.arn)[1]}:lambda:${local.region}:${caller.account_id}:function:${var.name}-hook"
    role_arn         = "arn:${split(":", caller.arn)[1]}:iam::${caller.account_id}:role/${var.name}-${local.region}-ecs-hook"
    lifecycle_stages = tolist(["POST_SCALE_UP", "POST_TEST_TRAFFIC_SHIFT", "PRODUCTION_TRAFFIC_SHIFT", "POST_PRODUCTION_TRAFFIC_SHIFT"])
  }])
}
