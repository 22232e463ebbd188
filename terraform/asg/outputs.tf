# Without depends_on, the group would change despite the guard's refusal.

output "launch_template_version" {
  description = "The version for the launch_template block of aws_autoscaling_group."
  value       = local.recorded ? local.version : var.initial_version
  depends_on  = [local.admitted]

  precondition {
    condition     = local.version != "" || contains(["absent", "incomplete"], local.status)
    error_message = "cutover's service ${var.service} is not an Auto Scaling group. Check that service names the right one."
  }
}

# This output also waits for the guard. While a group still follows $Latest, a new launch template version
# would make the plan look stale.
output "template_image_id" {
  description = "The image_id for aws_launch_template, and for nothing else. It is that of the latest version, with which the provider compares your code, so it may be an AMI that failed."
  value       = local.recorded && startswith(local.latest_image, "ami-") ? local.latest_image : local.live_image
  depends_on  = [local.admitted]
}

output "live_image_id" {
  description = "The AMI that the group launches. It changes when an instance refresh succeeds."
  value       = local.live_image
}

output "lifecycle_hook" {
  description = "The name, lifecycle_transition, default_result and heartbeat_timeout for the aws_autoscaling_lifecycle_hook by which cutover checks new instances."
  value = {
    name                 = "${var.name}-checks"
    lifecycle_transition = "autoscaling:EC2_INSTANCE_LAUNCHING"

    # A failure in cutover must not block a scale-out.
    default_result = "CONTINUE"

    # This is how long a scale-out waits if cutover doesn't respond. The hook function extends it while it
    # checks an instance.
    heartbeat_timeout = 120
  }
}

output "status" {
  description = "The record's status: absent, steady, deploying or incomplete. More may come."
  value       = local.status
}

output "settled" {
  description = "The function_name and input for an aws_lambda_invocation data source that depends on the group. With it, the guard steps in only for an apply that changes the group, and its lease ends with that change. Null without the guard."
  value       = var.guard ? { function_name = local.guard_function, input = local.settled_input } : null
}

# Terraform deletes a resource without waiting for what it refers to, but not before its provider is
# configured.
output "guarded_provider" {
  description = "The region and allowed_account_ids for the provider of the aws_autoscaling_group. That provider then deletes nothing before the guard has let the apply through."
  value       = { region = local.region, allowed_account_ids = [local.account_id] }
  depends_on  = [local.admitted]
}
