# The Fargate example's listener and service, reading the record with no module and no guard.

data "aws_dynamodb_table_item" "api" {
  table_name = "cutover"
  key        = jsonencode({ service = { S = "api" }, entry = { S = "active" } })
}

locals {
  record = jsondecode(data.aws_dynamodb_table_item.api.item)
  absent = local.record.status.S == "absent"

  task_definition_arn = local.absent ? aws_ecs_task_definition.api.arn : local.record.task_definition_arn.S
  target_group_arn    = local.absent ? aws_lb_target_group.api["a"].arn : local.record.service_target_group_arn.S
  weights = local.absent ? [{ arn = local.target_group_arn, weight = 1 }] : [
    for group in jsondecode(local.record.production_forward.S).target_groups : { arn = group.arn, weight = group.weight }
  ]
}

resource "aws_lb_listener" "https" {
  load_balancer_arn = aws_lb.shop.arn
  port              = 443
  protocol          = "HTTPS"
  ssl_policy        = "ELBSecurityPolicy-TLS13-1-2-2021-06"
  certificate_arn   = var.certificate_arn

  default_action {
    type = "forward"

    forward {
      dynamic "target_group" {
        for_each = local.weights
        content {
          arn    = target_group.value.arn
          weight = target_group.value.weight
        }
      }
    }
  }
}

resource "aws_ecs_service" "api" {
  name                   = "api"
  cluster                = aws_ecs_cluster.shop.id
  task_definition        = local.task_definition_arn
  desired_count          = 1
  launch_type            = "FARGATE"
  enable_execute_command = true

  deployment_controller {
    type = "CODE_DEPLOY"
  }

  network_configuration {
    subnets         = var.private_subnet_ids
    security_groups = [aws_security_group.tasks.id]
  }

  load_balancer {
    target_group_arn = local.target_group_arn
    container_name   = "app"
    container_port   = var.container_port
  }

  # ECS refuses a target group that no load balancer uses yet.
  depends_on = [aws_lb_listener.https]
}
