# The traffic alternates between the two target groups, so a policy or an alarm on one of them is
# blind after every other deployment. These add the two up.

locals {
  group_dimensions = {
    for key, group in aws_lb_target_group.web :
    key => { LoadBalancer = aws_lb.reports.arn_suffix, TargetGroup = group.arn_suffix }
  }

  # A group with no traffic reports nothing, which must count as zero.
  both_groups = "FILL(a, 0) + FILL(b, 0)"
}

resource "aws_appautoscaling_target" "web" {
  service_namespace  = "ecs"
  resource_id        = "service/${aws_ecs_cluster.reports.name}/${aws_ecs_service.web.name}"
  scalable_dimension = "ecs:service:DesiredCount"
  min_capacity       = 1
  max_capacity       = 2
}

resource "aws_appautoscaling_policy" "requests" {
  name               = "requests"
  policy_type        = "TargetTrackingScaling"
  service_namespace  = aws_appautoscaling_target.web.service_namespace
  resource_id        = aws_appautoscaling_target.web.resource_id
  scalable_dimension = aws_appautoscaling_target.web.scalable_dimension

  target_tracking_scaling_policy_configuration {
    target_value = 500

    customized_metric_specification {
      dynamic "metrics" {
        for_each = local.group_dimensions
        content {
          id          = metrics.key
          return_data = false

          metric_stat {
            stat = "Sum"

            metric {
              namespace   = "AWS/ApplicationELB"
              metric_name = "RequestCountPerTarget"

              dynamic "dimensions" {
                for_each = metrics.value
                content {
                  name  = dimensions.key
                  value = dimensions.value
                }
              }
            }
          }
        }
      }

      metrics {
        id          = "both"
        expression  = local.both_groups
        return_data = true
      }
    }
  }
}

resource "aws_cloudwatch_metric_alarm" "errors" {
  alarm_name          = "reports-web-errors"
  comparison_operator = "GreaterThanThreshold"
  threshold           = 10
  evaluation_periods  = 1
  treat_missing_data  = "notBreaching"

  dynamic "metric_query" {
    for_each = local.group_dimensions
    content {
      id = metric_query.key

      metric {
        namespace   = "AWS/ApplicationELB"
        metric_name = "HTTPCode_Target_5XX_Count"
        dimensions  = metric_query.value
        period      = 60
        stat        = "Sum"
      }
    }
  }

  metric_query {
    id          = "both"
    expression  = local.both_groups
    return_data = true
  }
}
