output "policy_arns" {
  description = "The policies for people and pipelines."
  value       = module.cutover.policy_arns
}

output "team_policy_arns" {
  description = "The policy for each team's applies."
  value       = module.cutover.team_policy_arns
}
