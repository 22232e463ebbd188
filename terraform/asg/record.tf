# Neither data source may have depends_on or a condition. Either defers the read to the apply
# whenever something upstream changes, and the plan then shows changes that aren't real.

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

  version      = local.record.launch_template_version
  image        = local.record.image_id
  latest_image = local.record.template_image_id

  # The initial_* inputs apply until the group has a version that cutover can deploy from. Returning a
  # recorded version that takes its AMI from an SSM parameter would keep the group on that version for ever.
  recorded   = startswith(local.image, "ami-")
  live_image = local.recorded ? local.image : var.initial_image_id
}
