# No condition here reads a target group's ARN from the inputs. That may be unknown until the apply,
# and the plan must know how many groups a forward has.
locals {
  # These are the forward actions that the load balancer has now. A listener that doesn't exist yet has no
  # target groups.
  reported = {
    for route, text in { production = local.record.production_forward, test = local.record.test_forward } :
    route => jsondecode(text == "" ? "{\"target_groups\": [], \"stickiness\": null}" : text)
  }

  # Repairing a mismatch moves the other target group's weight to the group that holds the tasks. It leaves
  # any third group alone.
  pair  = [local.record.active_target_group_arn, local.record.idle_target_group_arn]
  other = local.absent ? "" : local.pair[local.pair[0] == local.active_group ? 1 : 0]
  stray_weight = {
    for route, forward in local.reported :
    route => sum(concat([0], [for group in forward.target_groups : group.weight if contains(local.pair, group.arn) && group.arn != local.active_group]))
  }
  pair_weight = {
    for route, forward in local.reported :
    route => sum(concat([0], [for group in forward.target_groups : group.weight if contains(local.pair, group.arn)]))
  }

  weights = {
    for route, forward in local.reported :
    route => length(forward.target_groups) == 0 || local.repair && (local.stray_weight[route] > 0 || local.pair_weight[route] == 0) ? concat(
      [{ arn = local.active_group, weight = min(max(local.pair_weight[route], 1), 999) }],
      [for group in forward.target_groups : { arn = group.arn, weight = group.weight } if !contains(local.pair, group.arn)],
    ) : [for group in forward.target_groups : { arn = group.arn, weight = group.weight }]
  }

  # ECS's own strategies need both target groups on the rule, even while one has no weight.
  both_groups = var.deployment_controller == "ECS" && local.paired
  with_both_groups = {
    for route, groups in local.weights : route => concat(
      local.absent ? groups : [for group in groups : group if group.arn != local.other],
      [{ arn = local.idle_group, weight = local.absent ? 0 : sum(concat([0], [for group in groups : group.weight if group.arn == local.other])) }],
    )
  }

  forwards = {
    for route, forward in local.reported : route => {
      target_groups = length(var.target_group_arns) == 0 ? [] : local.both_groups ? local.with_both_groups[route] : local.weights[route]

      # Stickiness that was never set has no duration, which the provider doesn't accept.
      stickiness = try(forward.stickiness.duration, 0) > 0 ? { enabled = forward.stickiness.enabled, duration = forward.stickiness.duration } : null
    }
  }
}
