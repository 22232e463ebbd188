resource "aws_codedeploy_deployment_group" "this" {
  app_name               = var.shared.application_name
  deployment_group_name  = var.name
  service_role_arn       = var.shared.codedeploy_role_arn
  deployment_config_name = "CodeDeployDefault.ECSCanary10Percent5Minutes"

  deployment_style {
    deployment_type   = "BLUE_GREEN"
    deployment_option = "WITH_TRAFFIC_CONTROL"
  }

  auto_rollback_configuration {
    enabled = true
    events  = ["DEPLOYMENT_FAILURE"]
  }

  blue_green_deployment_config {
    deployment_ready_option {
      action_on_timeout = "CONTINUE_DEPLOYMENT"
    }

    terminate_blue_instances_on_deployment_success {
      action                           = "TERMINATE"
      termination_wait_time_in_minutes = 1
    }
  }

  ecs_service {
    cluster_name = var.shared.cluster_name
    service_name = aws_ecs_service.this.name
  }

  load_balancer_info {
    target_group_pair_info {
      prod_traffic_route {
        listener_arns = [var.shared.production_listener_arn]
      }

      test_traffic_route {
        listener_arns = [var.shared.test_listener_arn]
      }

      target_group {
        name = aws_lb_target_group.this["a"].name
      }

      target_group {
        name = aws_lb_target_group.this["b"].name
      }
    }
  }
}
