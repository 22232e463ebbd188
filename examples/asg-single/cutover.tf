# Says which version and AMI are live, so that nothing here needs ignore_changes.
module "cutover" {
  source = "../../terraform/asg"

  service          = "web"
  initial_image_id = var.ami_id
  initial_version  = aws_launch_template.web.latest_version
}

# Holds each new instance back from the load balancer until cutover has checked it.
resource "aws_autoscaling_lifecycle_hook" "checks" {
  autoscaling_group_name = aws_autoscaling_group.web.name
  name                   = module.cutover.lifecycle_hook.name
  lifecycle_transition   = module.cutover.lifecycle_hook.lifecycle_transition
  default_result         = module.cutover.lifecycle_hook.default_result
  heartbeat_timeout      = module.cutover.lifecycle_hook.heartbeat_timeout
}

# Tells the guard whether a plan changes the group. Any other apply may go on during a refresh.
# tflint-ignore: terraform_unused_declarations
data "aws_lambda_invocation" "settled" {
  function_name = module.cutover.settled.function_name
  input         = module.cutover.settled.input

  depends_on = [aws_autoscaling_group.web]
}
