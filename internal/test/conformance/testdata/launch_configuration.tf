# The asg-single example's group as it was before cutover.

resource "aws_launch_configuration" "web" {
  name_prefix          = "web-"
  image_id             = var.ami_id
  instance_type        = "t3.micro"
  iam_instance_profile = aws_iam_instance_profile.instance.name
  security_groups      = [aws_security_group.instances.id]

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_autoscaling_group" "web" {
  name                      = "web"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = var.private_subnet_ids
  target_group_arns         = [aws_lb_target_group.web.arn]
  health_check_type         = "ELB"
  health_check_grace_period = 60
  launch_configuration      = aws_launch_configuration.web.name

  depends_on = [aws_lb_listener.https]
}
