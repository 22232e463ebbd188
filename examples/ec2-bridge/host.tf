resource "aws_ecs_cluster" "reports" {
  name = "reports"
}

resource "aws_launch_template" "host" {
  name                   = "reports-host"
  image_id               = var.ami_id
  vpc_security_group_ids = [aws_security_group.host.id]

  # It needs room for two tasks: the old and the new run side by side in a deployment.
  instance_type = "t3.medium"

  iam_instance_profile {
    arn = aws_iam_instance_profile.host.arn
  }

  user_data = base64encode(<<-EOT
    #!/bin/sh
    echo ECS_CLUSTER=${aws_ecs_cluster.reports.name} >>/etc/ecs/ecs.config
  EOT
  )
}

# It has no target_group_arns. ECS registers the tasks, and the group would add the bare host.
resource "aws_autoscaling_group" "host" {
  name                = "reports-host"
  min_size            = 1
  max_size            = 1
  vpc_zone_identifier = var.private_subnet_ids

  launch_template {
    id      = aws_launch_template.host.id
    version = aws_launch_template.host.latest_version
  }
}
