# The item depends on this call, so the call's deletion comes after the item's, and tells the registry that it is gone.
resource "aws_lambda_invocation" "deregister" {
  function_name   = "${var.name}-registry"
  input           = jsonencode({ network = var.network })
  lifecycle_scope = "CRUD"

  depends_on = [module.probe]
}

# With for_each, another name is another item. The provider would otherwise overwrite an item that has the new name.
resource "aws_dynamodb_table_item" "network" {
  for_each = toset(["config##network#${var.network}"])

  table_name = var.name
  hash_key   = "service"
  range_key  = "entry"
  item = jsonencode({
    service = { S = each.key }
    entry   = { S = "config" }
    format  = { N = "1" }
    body    = { S = jsonencode({ config = { subnets = var.subnets, security_groups = var.security_groups } }) }
  })

  depends_on = [aws_lambda_invocation.deregister]
}

resource "aws_lambda_invocation" "register" {
  function_name = "${var.name}-registry"
  input         = jsonencode({ network = var.network })
  triggers      = { for key, item in aws_dynamodb_table_item.network : key => sha256("${item.id}${item.item}") }
}
