# Says which target group and task definition are live, so that nothing here needs ignore_changes.
module "cutover" {
  source = "../../terraform"

  service             = "api"
  target_group_arns   = [aws_lb_target_group.api["a"].arn, aws_lb_target_group.api["b"].arn]
  task_definition_arn = aws_ecs_task_definition.api.arn
  service_arn         = aws_ecs_service.api.arn
  routes              = [aws_lb_listener.https.arn]
}
