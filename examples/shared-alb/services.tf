module "api" {
  source    = "./service"
  providers = { aws = aws, aws.guarded = aws.guarded }

  name        = "api"
  hosts       = ["api.example.com"]
  environment = { LOG_LEVEL = "info" }
  shared      = local.shared
}

module "web" {
  source    = "./service"
  providers = { aws = aws, aws.guarded = aws.guarded }

  name        = "web"
  hosts       = ["www.example.com"]
  environment = { LOG_LEVEL = "info" }
  shared      = local.shared
}

resource "aws_ecs_cluster" "shop" {
  name = "shop"
}

resource "aws_codedeploy_app" "shop" {
  name             = "shop"
  compute_platform = "ECS"
}

locals {
  shared = {
    vpc_id                  = var.vpc_id
    subnet_ids              = var.private_subnet_ids
    security_group_id       = aws_security_group.tasks.id
    cluster_name            = aws_ecs_cluster.shop.name
    application_name        = aws_codedeploy_app.shop.name
    execution_role_arn      = aws_iam_role.execution.arn
    codedeploy_role_arn     = aws_iam_role.codedeploy.arn
    production_listener_arn = aws_lb_listener.production.arn
    test_listener_arn       = aws_lb_listener.test.arn
  }
}
