output "admitted" {
  description = "True, once the guard has let the apply through."
  value       = true
  depends_on  = [ephemeral.aws_lambda_invocation.guard]
}
