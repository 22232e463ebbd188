locals {
  owned    = { for role, route in { production = var.production_route, test = var.test_route } : role => route if route != null }
  forwards = local.is_asg ? null : { production = module.ecs[0].production_forward, test = module.ecs[0].test_forward }

  route_arns = merge({ for role, rule in aws_lb_listener_rule.route : role => rule.arn }, { for role, listener in aws_lb_listener.route : role => listener.arn })
}

resource "aws_lb_listener_rule" "route" {
  for_each = { for role, route in local.owned : role => route if contains(keys(route), "listener_arn") }

  listener_arn = each.value.listener_arn
  priority     = lookup(each.value, "priority", null)
  tags         = lookup(each.value, "tags", null)

  dynamic "condition" {
    for_each = [for key, values in each.value : values if key == "host_headers"]
    content {
      host_header {
        values = condition.value
      }
    }
  }

  dynamic "condition" {
    for_each = [for key, values in each.value : values if key == "path_patterns"]
    content {
      path_pattern {
        values = condition.value
      }
    }
  }

  dynamic "condition" {
    for_each = [for key, values in each.value : values if key == "http_methods"]
    content {
      http_request_method {
        values = condition.value
      }
    }
  }

  dynamic "condition" {
    for_each = [for key, values in each.value : values if key == "source_ips"]
    content {
      source_ip {
        values = condition.value
      }
    }
  }

  dynamic "condition" {
    for_each = lookup(each.value, "http_headers", {})
    content {
      http_header {
        http_header_name = condition.key
        values           = condition.value
      }
    }
  }

  dynamic "condition" {
    for_each = lookup(each.value, "query_strings", {})
    content {
      query_string {
        key   = condition.key
        value = condition.value
      }
    }
  }

  action {
    type = "forward"

    forward {
      dynamic "target_group" {
        for_each = local.forwards[each.key].target_groups
        content {
          arn    = target_group.value.arn
          weight = target_group.value.weight
        }
      }

      dynamic "stickiness" {
        for_each = local.forwards[each.key].stickiness[*]
        content {
          enabled  = stickiness.value.enabled
          duration = stickiness.value.duration
        }
      }
    }
  }

  # The guard can refuse to create a rule but not to delete one, so a replacement must create first.
  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_lb_listener" "route" {
  for_each = { for role, route in local.owned : role => route if !contains(keys(route), "listener_arn") }

  load_balancer_arn = each.value.load_balancer_arn
  port              = each.value.port
  protocol          = each.value.protocol
  ssl_policy        = lookup(each.value, "ssl_policy", null)
  certificate_arn   = lookup(each.value, "certificate_arn", null)
  alpn_policy       = lookup(each.value, "alpn_policy", null)
  tags              = lookup(each.value, "tags", null)

  default_action {
    type = "forward"

    forward {
      dynamic "target_group" {
        for_each = local.forwards[each.key].target_groups
        content {
          arn    = target_group.value.arn
          weight = target_group.value.weight
        }
      }

      dynamic "stickiness" {
        for_each = local.forwards[each.key].stickiness[*]
        content {
          enabled  = stickiness.value.enabled
          duration = stickiness.value.duration
        }
      }
    }
  }
}
