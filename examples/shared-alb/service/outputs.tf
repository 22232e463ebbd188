output "repository_url" {
  description = "Where to push."
  value       = aws_ecr_repository.this.repository_url
}

output "guarded_provider" {
  description = "The settings of the provider that the caller passes as aws.guarded."
  value       = module.cutover.guarded_provider
}
