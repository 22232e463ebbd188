resource "aws_lb_target_group" "this" {
  for_each = toset(["a", "b"])

  name        = "${var.name}-${each.key}"
  vpc_id      = var.shared.vpc_id
  target_type = "ip"
  protocol    = "HTTP"
  port        = 8080

  health_check {
    path = "/healthz"
  }
}

# The guard can refuse to create a rule but not to delete one, so a replacement must create first.
# That is why the rules set no priority: the old and the new could not share it.
resource "aws_lb_listener_rule" "production" {
  listener_arn = var.shared.production_listener_arn

  condition {
    host_header {
      values = var.hosts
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

resource "aws_lb_listener_rule" "test" {
  listener_arn = var.shared.test_listener_arn

  condition {
    host_header {
      values = var.hosts
    }
  }

  action {
    type = "forward"

    forward {
      dynamic "target_group" {
        for_each = module.cutover.test_forward.target_groups
        content {
          arn    = target_group.value.arn
          weight = target_group.value.weight
        }
      }

      dynamic "stickiness" {
        for_each = module.cutover.test_forward.stickiness[*]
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
