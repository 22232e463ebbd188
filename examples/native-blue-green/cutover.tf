# Says which target group and task definition are live, so that nothing here needs ignore_changes.
module "cutover" {
  source = "../../terraform"

  service               = "api"
  deployment_controller = "ECS"
  target_group_arns     = [aws_lb_target_group.api["a"].arn, aws_lb_target_group.api["b"].arn]
  task_definition_arn   = aws_ecs_task_definition.api.arn
}

# Tells the guard whether a plan changes the service or its rule. The module's routes input would also count
# an edit to the task definition, and refuse it during a deployment.
# tflint-ignore: terraform_unused_declarations
data "aws_lambda_invocation" "settled" {
  function_name = module.cutover.settled.function_name
  input         = module.cutover.settled.input

  depends_on = [aws_ecs_service.api, aws_lb_listener_rule.production]
}
