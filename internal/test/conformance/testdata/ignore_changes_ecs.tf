# The native-blue-green example's rule and service, as they are usually written without cutover.

resource "aws_lb_listener_rule" "production" {
  listener_arn = aws_lb_listener.https.arn

  condition {
    path_pattern {
      values = ["/*"]
    }
  }

  # ECS needs both target groups on the rule.
  action {
    type = "forward"

    forward {
      target_group {
        arn    = aws_lb_target_group.api["a"].arn
        weight = 1
      }

      target_group {
        arn    = aws_lb_target_group.api["b"].arn
        weight = 0
      }
    }
  }

  lifecycle {
    ignore_changes = [action]
  }
}

resource "aws_ecs_service" "api" {
  name            = "api"
  cluster         = aws_ecs_cluster.shop.id
  task_definition = aws_ecs_task_definition.api.arn
  desired_count   = 2
  launch_type     = "FARGATE"

  deployment_configuration {
    strategy             = "BLUE_GREEN"
    bake_time_in_minutes = 1
  }

  network_configuration {
    subnets         = var.private_subnet_ids
    security_groups = [aws_security_group.tasks.id]
  }

  load_balancer {
    target_group_arn = aws_lb_target_group.api["a"].arn
    container_name   = "app"
    container_port   = 8080

    advanced_configuration {
      alternate_target_group_arn = aws_lb_target_group.api["b"].arn
      production_listener_rule   = aws_lb_listener_rule.production.arn
      role_arn                   = aws_iam_role.load_balancer.arn
    }
  }

  # The first deployment already moves the rule's weights.
  depends_on = [aws_iam_role_policy_attachment.load_balancer]

  lifecycle {
    ignore_changes = [task_definition, load_balancer]
  }
}
