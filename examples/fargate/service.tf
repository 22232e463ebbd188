resource "aws_ecs_service" "api" {
  provider = aws.guarded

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

# The service's provider. It waits for the guard, so a stale plan is refused before it can delete the service.
# Give it the same credentials and default_tags as your own provider.
provider "aws" {
  alias               = "guarded"
  region              = module.cutover.guarded_provider.region
  allowed_account_ids = module.cutover.guarded_provider.allowed_account_ids
}
