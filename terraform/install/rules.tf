module "rule" {
  source   = "../internal/rule"
  for_each = { for rule in local.spec.rules : rule.name => rule }

  spec          = each.value
  function_arns = { for name, function in module.function : name => function.arn }
  queue_arn     = aws_sqs_queue.dead_letters.arn
  tags          = var.tags
}

locals {
  queue_arn = "arn:${local.location.partition}:sqs:${local.location.region}:${local.location.account}:${local.spec.dead_letter_queue.name}"
}

resource "aws_sqs_queue" "dead_letters" {
  name                      = local.spec.dead_letter_queue.name
  message_retention_seconds = local.spec.dead_letter_queue.retention
  sqs_managed_sse_enabled   = true
  tags                      = var.tags

  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Deny"
      Principal = { AWS = "*" }
      Action    = "sqs:*"
      Resource  = local.queue_arn
      Condition = { Bool = { "aws:SecureTransport" = "false" } }
      }, {
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = local.queue_arn
      Condition = { ArnEquals = { "aws:SourceArn" = local.spec.rules[*].arn } }
    }]
  })
}
