# Registers the service with the installation, and owns the rule that forwards its traffic.
module "cutover" {
  source = "../../terraform/service"

  service             = var.service
  target_group_arns   = [aws_lb_target_group.this["a"].arn, aws_lb_target_group.this["b"].arn]
  task_definition_arn = aws_ecs_task_definition.this.arn
  service_arn         = aws_ecs_service.this.arn
  production_route    = { listener_arn = aws_lb_listener.https.arn, path_patterns = ["/*"] }

  config = {
    ecs     = { cluster = aws_ecs_cluster.this.name }
    network = var.network
    roles   = [aws_iam_role.task.name, aws_iam_role.execution.name]
    images  = [{ repository = aws_ecr_repository.this.name, tag = "latest" }]
    checks  = [{ path = "/healthz", status = 200 }]
  }
}
