resource "aws_launch_template" "web" {
  name                   = "web"
  image_id               = module.cutover.template_image_id
  instance_type          = "t3.micro"
  vpc_security_group_ids = [aws_security_group.instances.id]

  iam_instance_profile {
    name = aws_iam_instance_profile.instance.name
  }

  user_data = base64encode(<<-EOT
    #!/bin/sh
    echo LOG_LEVEL=${var.log_level} >>/etc/web.env
  EOT
  )

  # An edit makes a version, which cutover rolls out with the live AMI. The tag lets it.
  tags = { "cutover:template" = "true" }
}

# A refresh may exceed max_size, so the new instance is checked and healthy before the old one drains.
resource "aws_autoscaling_group" "web" {
  provider = aws.guarded

  name                      = "web"
  min_size                  = 1
  max_size                  = 1
  vpc_zone_identifier       = var.private_subnet_ids
  target_group_arns         = [aws_lb_target_group.web.arn]
  health_check_type         = "ELB"
  health_check_grace_period = 60

  launch_template {
    id      = aws_launch_template.web.id
    version = module.cutover.launch_template_version
  }

  # The load balancer checks no instance of a target group that it doesn't use yet.
  depends_on = [aws_lb_listener.https]
}

# The group's provider. It waits for the guard, so a stale plan is refused before it can delete the group.
# Give it the same credentials and default_tags as your own provider.
provider "aws" {
  alias               = "guarded"
  region              = module.cutover.guarded_provider.region
  allowed_account_ids = module.cutover.guarded_provider.allowed_account_ids
}
