# This is a module of its own because a failed condition on an output stops all that uses the output, and defers no read.

locals {
  from_hcl = !can(tostring(var.config))
}

data "aws_lambda_invocation" "validate" {
  function_name = "${var.name}-guard"
  input = jsonencode({
    op       = "validate"
    service  = var.service
    config   = try(tostring(var.config), yamlencode(var.config))
    from_hcl = local.from_hcl
  })
}

locals {
  answer = jsondecode(data.aws_lambda_invocation.validate.result)
}
