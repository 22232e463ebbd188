# ECS wants a rule's ARN, which a listener's default action doesn't have in Terraform.
# The guard can't refuse a deletion, so a replacement creates first, and the rule sets no priority.
resource "aws_lb_listener_rule" "production" {
  listener_arn = aws_lb_listener.https.arn

  condition {
    path_pattern {
      values = ["/*"]
    }
  }

  action {
    type = "forward"

    forward {
      dynamic "target_group" {
        for_each = module.cutover.production_forward.target_groups
        content {
          arn    = target_group.value.arn
          weight = target_group.value.weight
        }
      }

      dynamic "stickiness" {
        for_each = module.cutover.production_forward.stickiness[*]
        content {
          enabled  = stickiness.value.enabled
          duration = stickiness.value.duration
        }
      }
    }
  }

  lifecycle {
    create_before_destroy = true
  }
}
