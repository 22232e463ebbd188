# A data source is not read again at apply, so a saved plan could undo a deployment made since. An
# ephemeral resource is opened again, before anything that uses the outputs which depend on it.
ephemeral "aws_lambda_invocation" "guard" {
  count = var.guard ? 1 : 0

  function_name = local.guard_function
  payload = jsonencode({
    op            = terraform.applying ? "apply" : "plan"
    service       = var.service
    plan          = local.refreshed.plan
    lease_minutes = var.lease_minutes
    planned = {
      status                   = local.status
      production_forward       = local.item.production_forward.S
      test_forward             = local.item.test_forward.S
      service_target_group_arn = local.item.service_target_group_arn.S
    }
  })

  # A message may not quote an ephemeral value, so each refusal has its own.
  lifecycle {
    postcondition {
      condition     = jsondecode(self.result).code != "apply_during_deployment"
      error_message = "cutover refused to change the routes of ${var.service}: a deployment is moving its traffic. Wait until the traffic has moved, or stop the deployment, then plan and apply again."
    }

    postcondition {
      condition     = jsondecode(self.result).code != "stale_plan"
      error_message = "cutover refused to change the routes of ${var.service}: what was live when this plan was made no longer is, so applying it could send traffic to an empty target group. Plan again."
    }

    postcondition {
      condition     = jsondecode(self.result).ok || contains(["apply_during_deployment", "stale_plan"], jsondecode(self.result).code)
      error_message = "cutover refused to change the routes of ${var.service}. The log of the function ${local.guard_function} says why."
    }
  }
}

# The guard can't see the plan, so this tells it. While no route has a pending change, this is read
# at plan time, and the guard then lets that plan's apply through. Otherwise Terraform defers it until
# the routes are applied, and it ends the lease.
data "aws_lambda_invocation" "settled" {
  count = var.guard && length(var.routes) > 0 ? 1 : 0

  function_name = local.guard_function
  input         = jsonencode({ op = "settled", service = var.service, plan = local.refreshed.plan })

  depends_on = [var.routes]
}
