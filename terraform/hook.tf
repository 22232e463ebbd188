# The ARNs are built from names instead of looked up, so that Terraform's role needs no more permissions.
locals {
  partition = split(":", data.aws_caller_identity.current.arn)[1]

  lifecycle_hook = var.deployment_controller != "ECS" ? null : {
    hook_target_arn  = "arn:${local.partition}:lambda:${local.region}:${local.account_id}:function:${var.name}-hook"
    role_arn         = "arn:${local.partition}:iam::${local.account_id}:role/${var.name}-${local.region}-ecs-hook"
    lifecycle_stages = tolist(["POST_SCALE_UP", "POST_TEST_TRAFFIC_SHIFT", "PRODUCTION_TRAFFIC_SHIFT", "POST_PRODUCTION_TRAFFIC_SHIFT"])
  }
}
