output "dns_name" {
  description = "The load balancer's address."
  value       = aws_lb.shop.dns_name
}

output "repository_urls" {
  description = "Where to push each service. The tag latest deploys."
  value       = { api = module.api.repository_url, web = module.web.repository_url }
}
