data "aws_caller_identity" "current" {}

data "aws_region" "current" {}

locals {
  location = {
    partition = split(":", data.aws_caller_identity.current.arn)[1]
    region    = data.aws_region.current.region
    account   = data.aws_caller_identity.current.account_id
  }

  # spec.json is generated from the description that the CDK construct also builds from.
  spec = jsondecode(templatefile("${path.module}/spec.json", merge(local.location, {
    name   = var.name
    suffix = var.network == "" ? "" : "-${var.network}"
  })))
}

resource "aws_iam_role" "probe" {
  name_prefix          = "${var.name}-probe-"
  permissions_boundary = var.permissions_boundary
  tags                 = var.tags
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "probe" {
  name   = "cutover"
  role   = aws_iam_role.probe.name
  policy = jsonencode(local.spec.policy)
}

module "probe" {
  source = "../internal/function"

  spec          = local.spec.function
  role_arn      = aws_iam_role.probe.arn
  network       = { subnets = var.subnets, security_groups = var.security_groups }
  functions_dir = var.functions_dir
  tags          = var.tags

  depends_on = [aws_iam_role_policy.probe]
}

module "daily" {
  source = "../internal/rule"

  spec          = local.spec.rule
  function_arns = { (local.spec.function.name) = module.probe.arn }
  tags          = var.tags
}
