# This data source replaces the module's routes input. Only changes to this instance's own rules defer its read.
data "aws_lambda_invocation" "settled" {
  function_name = module.cutover.settled.function_name
  input         = module.cutover.settled.input

  depends_on = [aws_lb_listener_rule.production, aws_lb_listener_rule.test]
}
