output "repository_url" {
  description = "Where to push."
  value       = aws_ecr_repository.this.repository_url
}
