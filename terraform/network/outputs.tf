output "network" {
  description = "The value for a service's network key, once the network is registered. Empty for the default network."
  value       = var.network
  depends_on  = [aws_lambda_invocation.register]
}
