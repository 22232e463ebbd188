output "dns_name" {
  description = "The load balancer's address."
  value       = aws_lb.shop.dns_name
}
