# Without depends_on, a listener or the service would change despite the guard's refusal.

output "production_forward" {
  description = "What the production listener or rule must forward to, for its dynamic blocks: target_groups, a list of arn and weight, and stickiness, which is enabled and duration or null."
  value       = local.forwards.production
  depends_on  = [local.admitted]

  precondition {
    condition     = local.absent || length(var.target_group_arns) == 0 || contains(var.target_group_arns, local.active_group)
    error_message = "cutover's service ${var.service} runs in the target group ${local.active_group}, which is not in target_group_arns. Check that service names the right one."
  }
}

output "test_forward" {
  description = "The same for the test listener or rule."
  value       = local.forwards.test
  depends_on  = [local.admitted]
}

output "active_target_group_arn" {
  description = "The target group that has, or on a mismatch should have, most of the production traffic. Null for a worker."
  value       = local.active_group == "" ? null : local.active_group
  depends_on  = [local.admitted]
}

output "idle_target_group_arn" {
  description = "The other target group. Null unless there are two."
  value       = local.idle_group
  depends_on  = [local.admitted]
}

output "service_target_group_arn" {
  description = "The target group for the load_balancer block of aws_ecs_service. Null for a worker."
  value       = local.service_group == "" ? null : local.service_group
  depends_on  = [local.admitted]
}

output "alternate_target_group_arn" {
  description = "The target group for that block's advanced_configuration: the one that is not service_target_group_arn, whichever has the traffic. Null unless there are two."
  value       = local.alternate_group
  depends_on  = [local.admitted]
}

output "task_definition_arn" {
  description = "The task definition for aws_ecs_service."
  value       = local.absent ? var.task_definition_arn : local.record.task_definition_arn
  depends_on  = [local.admitted]
}

output "lifecycle_hook" {
  description = "The hook_target_arn, role_arn and lifecycle_stages for the lifecycle_hook block of aws_ecs_service, by which ECS has cutover check new tasks. Null unless deployment_controller is ECS."
  value       = local.lifecycle_hook
}

output "images" {
  description = "Container name to image, of the tasks behind the active target group. Empty while the service is absent."
  value       = tomap(merge({}, local.record.images))
}

output "status" {
  description = "The record's status: absent, steady, deploying, baking, mismatch or incomplete. More may come."
  value       = local.status
}

output "settled" {
  description = "In place of routes: the function_name and input for an aws_lambda_invocation data source that depends on the same resources. Only a change to one of those then counts, and not one to what they depend on, or to another instance of a module called with for_each or count. Null without the guard."
  value       = var.guard ? { function_name = local.guard_function, input = local.settled_input } : null
}

# Terraform deletes a resource without waiting for what it refers to, but not before its provider is
# configured.
output "guarded_provider" {
  description = "The region and allowed_account_ids for the provider of the aws_ecs_service. That provider then deletes nothing before the guard has let the apply through."
  value       = { region = local.region, allowed_account_ids = [local.account_id] }
  depends_on  = [local.admitted]
}
