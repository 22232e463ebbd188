output "admitted" {
  description = "True, once the guard has let the apply through."
  value       = true
  depends_on  = [ephemeral.aws_lambda_invocation.guard]
}

# A config that names the wrong ECS service would be read as absent, and the plan would send the traffic to the first target
# group. The routes can't depend on this output, as that would be a cycle, but its failure fails the whole plan.
output "address" {
  description = "The ECS service that the config names."
  value       = var.address

  precondition {
    # The ARN of a service from before 2021 has no cluster.
    condition     = var.admit || var.address == "" || var.service_arn == "" || anytrue([for name in [var.address, basename(var.address)] : endswith(var.service_arn, ":service/${name}")])
    error_message = "cutover's config for ${var.service} names the ECS service ${var.address}, but service_arn is ${var.service_arn}. Correct ecs.cluster and ecs.service. If it is not set, ecs.service is the service's name in cutover."
  }
}
