# Neither data source may have depends_on or a condition. Either defers the read to the apply
# whenever something upstream changes, and the plan then shows listener changes that aren't real.

data "aws_lambda_invocation" "refresh" {
  count = var.guard ? 1 : 0

  function_name = local.guard_function
  input         = jsonencode({ op = "refresh", service = var.service, config = var.config })
}

data "aws_dynamodb_table_item" "record" {
  count = var.config == "" ? 1 : 0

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

  stored = [for found in data.aws_dynamodb_table_item.record : {
    for name, value in jsondecode(found.item) : name => try(value.S, value.N, { for key, entry in value.M : key => entry.S }, null)
  }]

  # A service that registers itself has no record before its first apply, so the guard gives one.
  record = concat(local.stored, [try(local.refreshed.record, null)])[0]
  status = local.record.status
  absent = local.status == "absent"

  service_group = local.absent ? concat(var.target_group_arns, [""])[0] : local.record.service_target_group_arn
  tasks_group   = local.record.tasks_target_group_arn == "" ? local.service_group : local.record.tasks_target_group_arn

  # On a mismatch the record's active group is the wrong one: the traffic belongs where the tasks are.
  repair       = local.status == "mismatch"
  active_group = local.absent || local.repair ? local.tasks_group : local.record.active_target_group_arn

  paired          = length(var.target_group_arns) == 2
  idle_group      = local.paired ? var.target_group_arns[local.active_group == var.target_group_arns[0] ? 1 : 0] : null
  alternate_group = local.paired ? var.target_group_arns[local.service_group == var.target_group_arns[0] ? 1 : 0] : null
}
