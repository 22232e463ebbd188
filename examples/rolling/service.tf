resource "aws_ecs_service" "api" {
  provider = aws.guarded

  name             = "api"
  cluster          = aws_ecs_cluster.shop.id
  task_definition  = module.cutover.task_definition_arn
  desired_count    = 2
  launch_type      = "FARGATE"
  platform_version = "1.4.0"

  deployment_circuit_breaker {
    enable   = true
    rollback = true
  }

  network_configuration {
    subnets         = var.private_subnet_ids
    security_groups = [aws_security_group.tasks.id]
  }

  load_balancer {
    target_group_arn = aws_lb_target_group.api.arn
    container_name   = "app"
    container_port   = 8080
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
