# Says which target group and task definition are live, so that nothing here needs ignore_changes.
module "cutover" {
  source = "../../../terraform"

  service             = var.name
  target_group_arns   = [aws_lb_target_group.this["a"].arn, aws_lb_target_group.this["b"].arn]
  task_definition_arn = aws_ecs_task_definition.this.arn
  service_arn         = aws_ecs_service.this.arn
  routes              = [aws_lb_listener_rule.production.arn, aws_lb_listener_rule.test.arn]
}
