# Neither data source may have depends_on or a condition. Either defers the read to the apply
# whenever something upstream changes, and the plan then shows listener changes that aren't real.

data "aws_lambda_invocation" "refresh" {
  count = var.guard ? 1 : 0

  function_name = local.guard_function
  input         = jsonencode({ op = "refresh", service = var.service })
}

data "aws_dynamodb_table_item" "record" {
  table_name = var.name
  key = jsonencode({
    # Taking the name from the guard's answer makes this read wait for the refresh.
    service = { S = var.guard ? local.refreshed.service : var.service }
    entry   = { S = "active" }
  })
}

locals {
  guard_function = "${var.name}-guard"
  refreshed      = one([for call in data.aws_lambda_invocation.refresh : jsondecode(call.result)])

  item   = jsondecode(data.aws_dynamodb_table_item.record.item)
  status = local.item.status.S
  absent = local.status == "absent"

  # On a mismatch the record's active group is the wrong one: the tasks are in the service's.
  repair        = local.status == "mismatch"
  service_group = local.absent ? var.target_group_arns[0] : local.item.service_target_group_arn.S
  active_group  = local.absent || local.repair ? local.service_group : local.item.active_target_group_arn.S

  # What the load balancer has now. A listener that doesn't exist yet has no groups.
  reported = {
    for route, text in { production = local.item.production_forward.S, test = local.item.test_forward.S } :
    route => jsondecode(text == "" ? "{\"target_groups\": [], \"stickiness\": null}" : text)
  }

  # A repair moves the other group's weight to the service's, and leaves any third group alone.
  pair = [local.item.active_target_group_arn.S, local.item.idle_target_group_arn.S]
  stray_weight = {
    for route, forward in local.reported :
    route => sum(concat([0], [for group in forward.target_groups : group.weight if contains(local.pair, group.arn) && group.arn != local.active_group]))
  }
  pair_weight = {
    for route, forward in local.reported :
    route => sum(concat([0], [for group in forward.target_groups : group.weight if contains(local.pair, group.arn)]))
  }

  forwards = {
    for route, forward in local.reported : route => {
      target_groups = length(forward.target_groups) == 0 || local.repair && (local.stray_weight[route] > 0 || local.pair_weight[route] == 0) ? concat(
        [{ arn = local.active_group, weight = min(max(local.pair_weight[route], 1), 999) }],
        [for group in forward.target_groups : { arn = group.arn, weight = group.weight } if !contains(local.pair, group.arn)],
      ) : [for group in forward.target_groups : { arn = group.arn, weight = group.weight }]

      # Stickiness that was never set has no duration, which the provider doesn't accept.
      stickiness = try(forward.stickiness.duration, 0) > 0 ? { enabled = forward.stickiness.enabled, duration = forward.stickiness.duration } : null
    }
  }
}
