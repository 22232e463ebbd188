resource "aws_lb" "shop" {
  name            = "shop"
  subnets         = var.public_subnet_ids
  security_groups = [aws_security_group.load_balancer.id]
}

resource "aws_lb_target_group" "api" {
  for_each = toset(["a", "b"])

  name        = "api-${each.key}"
  vpc_id      = var.vpc_id
  target_type = "ip"
  protocol    = "HTTPS"
  port        = var.container_port

  health_check {
    protocol = "HTTP"
    port     = var.health_check_port
    path     = "/healthz"
  }
}

resource "aws_lb_listener" "redirect" {
  load_balancer_arn = aws_lb.shop.arn
  port              = 80
  protocol          = "HTTP"

  default_action {
    type = "redirect"

    redirect {
      protocol    = "HTTPS"
      port        = "443"
      status_code = "HTTP_301"
    }
  }
}
