locals {
  functions = { for function in local.spec.functions : function.name => function }
  setup     = local.functions["${var.name}-setup"]
}

module "setup" {
  source = "../internal/function"

  spec          = local.setup
  role_arn      = aws_iam_role.function[local.setup.role].arn
  environment   = { CUTOVER_SETTINGS = local.settings }
  queue_arn     = aws_sqs_queue.dead_letters.arn
  functions_dir = var.functions_dir
  tags          = var.tags

  depends_on = [aws_iam_role_policy.function, aws_iam_role_policy.table]
}

# The setup function creates the table, or takes up the one that an earlier installation left. Terraform has no way to leave a
# resource of its own behind when it destroys, and the table holds the history and the holds.
resource "aws_lambda_invocation" "setup" {
  function_name   = module.setup.name
  lifecycle_scope = "CRUD"
  input = jsonencode({
    table    = local.spec.table
    tags     = var.tags
    carry_on = var.carry_on

    # A change of either calls the function again. With triggers, Terraform would first call it to uninstall.
    settings = sha256(local.settings)
    code     = module.setup.code_hash
  })

  lifecycle {
    # Another name is another installation, so the old one is removed first.
    replace_triggered_by = [terraform_data.name]
  }
}

resource "terraform_data" "name" {
  input = var.name
}

# These are deleted before the setup function deletes the records, which a last sweep would otherwise write again.
module "function" {
  source   = "../internal/function"
  for_each = { for name, function in local.functions : name => function if name != local.setup.name }

  spec          = each.value
  role_arn      = aws_iam_role.function[each.value.role].arn
  environment   = { CUTOVER_SETTINGS = local.settings }
  queue_arn     = aws_sqs_queue.dead_letters.arn
  functions_dir = var.functions_dir
  tags          = var.tags

  depends_on = [aws_iam_role_policy.function, aws_iam_role_policy.topic, aws_lambda_invocation.setup]
}

locals {
  # Taking the name from the registry function makes whatever uses it wait for that function.
  installed_name = trimsuffix(module.function["${var.name}-registry"].name, "-registry")
}

module "network" {
  source = "../network"
  count  = var.network == null ? 0 : 1

  name                 = local.installed_name
  subnets              = var.network.subnets
  security_groups      = var.network.security_groups
  functions_dir        = var.functions_dir
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
}
