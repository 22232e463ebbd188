resource "aws_lb" "reports" {
  name            = "reports"
  subnets         = var.public_subnet_ids
  security_groups = [aws_security_group.load_balancer.id]
}

# Bridge-mode tasks are reached through their host, so the type is instance. ECS registers each
# task's own port, and the one here is never used.
resource "aws_lb_target_group" "web" {
  for_each = toset(["a", "b"])

  name        = "web-${each.key}"
  vpc_id      = var.vpc_id
  target_type = "instance"
  protocol    = "HTTP"
  port        = 8080

  health_check {
    path = "/healthz"
  }
}

resource "aws_lb_listener" "https" {
  load_balancer_arn = aws_lb.reports.arn
  port              = 443
  protocol          = "HTTPS"
  ssl_policy        = "ELBSecurityPolicy-TLS13-1-2-2021-06"
  certificate_arn   = var.certificate_arn

  default_action {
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
}
