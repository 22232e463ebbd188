output "registration" {
  description = "The config with its defaults, the platform, and the roles that the service needs."
  value       = try(local.answer.registration, null)

  precondition {
    condition     = local.answer.ok
    error_message = "cutover refuses the config of ${var.service}:\n${local.answer.message}"
  }
}
