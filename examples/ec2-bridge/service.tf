resource "aws_ecr_repository" "web" {
  name = "reports/web"
}

resource "aws_ecs_task_definition" "web" {
  family                   = "web"
  requires_compatibilities = ["EC2"]
  network_mode             = "bridge"
  execution_role_arn       = aws_iam_role.execution.arn

  container_definitions = jsonencode([{
    name        = "app"
    image       = "${aws_ecr_repository.web.repository_url}:latest"
    essential   = true
    memory      = 1024
    environment = [{ name = "LOG_LEVEL", value = var.log_level }]
    mountPoints = [{ sourceVolume = "data", containerPath = "/data" }]

    # Host port 0 means any free one. With a fixed port, the new task could not start beside the old.
    portMappings = [{ containerPort = 8080, hostPort = 0 }, { containerPort = 8793, hostPort = 0 }]
  }])

  volume {
    name      = "data"
    host_path = "/srv/reports"
  }

  # An edit registers a revision, and the tag has cutover roll it out with the live image.
  # The revision before it may still be running, so it must stay registered.
  skip_destroy = true
  tags         = { "cutover:template" = "true" }
}

resource "aws_ecs_service" "web" {
  provider = aws.guarded

  name            = "web"
  cluster         = aws_ecs_cluster.reports.id
  task_definition = module.cutover.task_definition_arn
  desired_count   = 1
  launch_type     = "EC2"

  deployment_controller {
    type = "CODE_DEPLOY"
  }

  load_balancer {
    target_group_arn = module.cutover.service_target_group_arn
    container_name   = "app"
    container_port   = 8080
  }

  # ECS refuses a target group that no load balancer uses yet.
  depends_on = [aws_lb_listener.https]

  # The scaling policy owns the count.
  lifecycle {
    ignore_changes = [desired_count]
  }
}

# The service's provider. It waits for the guard, so a stale plan is refused before it can delete the service.
# Give it the same credentials and default_tags as your own provider.
provider "aws" {
  alias               = "guarded"
  region              = module.cutover.guarded_provider.region
  allowed_account_ids = module.cutover.guarded_provider.allowed_account_ids
}
