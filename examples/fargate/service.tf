resource "aws_ecs_service" "api" {
  name                   = "api"
  cluster                = aws_ecs_cluster.shop.id
  task_definition        = module.cutover.task_definition_arn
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
    target_group_arn = module.cutover.service_target_group_arn
    container_name   = "app"
    container_port   = var.container_port
  }

  # ECS refuses a target group that no load balancer uses yet.
  depends_on = [aws_lb_listener.https]
}
