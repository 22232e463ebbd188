resource "aws_ecr_repository" "this" {
  name = "shop/${var.name}"
}

resource "aws_ecs_task_definition" "this" {
  family                   = var.name
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = 256
  memory                   = 512
  execution_role_arn       = var.shared.execution_role_arn

  container_definitions = jsonencode([{
    name         = "app"
    image        = "${aws_ecr_repository.this.repository_url}:latest"
    essential    = true
    portMappings = [{ containerPort = 8080 }]
    environment  = [for name, value in var.environment : { name = name, value = value }]
  }])

  # An edit registers a revision, and the tag has cutover roll it out with the live image.
  # The revision before it may still be running, so it must stay registered.
  skip_destroy = true
  tags         = { "cutover:template" = "true" }
}

resource "aws_ecs_service" "this" {
  provider = aws.guarded

  name            = var.name
  cluster         = var.shared.cluster_name
  task_definition = module.cutover.task_definition_arn
  desired_count   = 2
  launch_type     = "FARGATE"

  deployment_controller {
    type = "CODE_DEPLOY"
  }

  network_configuration {
    subnets         = var.shared.subnet_ids
    security_groups = [var.shared.security_group_id]
  }

  load_balancer {
    target_group_arn = module.cutover.service_target_group_arn
    container_name   = "app"
    container_port   = 8080
  }

  # ECS refuses a target group that no load balancer uses yet.
  depends_on = [aws_lb_listener_rule.production]
}
