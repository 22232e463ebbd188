resource "aws_ecr_repository" "this" {
  name = "shop/${var.service}"
}

resource "aws_ecs_cluster" "this" {
  name = var.service
}

resource "aws_ecs_task_definition" "this" {
  family                   = var.service
  requires_compatibilities = ["FARGATE"]
  network_mode             = "awsvpc"
  cpu                      = 256
  memory                   = 512
  task_role_arn            = aws_iam_role.task.arn
  execution_role_arn       = aws_iam_role.execution.arn

  container_definitions = jsonencode([{
    name         = "app"
    image        = "${aws_ecr_repository.this.repository_url}:latest"
    essential    = true
    portMappings = [{ containerPort = 8080 }]
    environment  = [{ name = "LOG_LEVEL", value = var.log_level }]
  }])

  # An edit registers a revision, and the tag has cutover roll it out with the live image.
  # The revision before it may still be running, so it must stay registered.
  skip_destroy = true
  tags         = { "cutover:template" = "true" }
}
