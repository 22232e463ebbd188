output "name" {
  description = "The rule's name, once it has its targets."
  value       = aws_cloudwatch_event_rule.this.name
  depends_on  = [aws_cloudwatch_event_target.this]
}
