# Says which target group and task definition are live, so that nothing here needs ignore_changes.
module "cutover" {
  source = "../../terraform"

  service             = "web"
  target_group_arns   = [aws_lb_target_group.web["a"].arn, aws_lb_target_group.web["b"].arn]
  task_definition_arn = aws_ecs_task_definition.web.arn
  service_arn         = aws_ecs_service.web.arn
  routes              = [aws_lb_listener.https.arn]
}
