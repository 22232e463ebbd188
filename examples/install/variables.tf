variable "network" {
  description = "Where the probe runs. It must reach the tasks' ports."
  type        = object({ subnets = set(string), security_groups = set(string) })
}

variable "more_networks" {
  description = "The same for each further VPC, by the name that a service gives as its network."
  type        = map(object({ subnets = set(string), security_groups = set(string) }))
  default     = {}
}

variable "teams" {
  description = "For each team, the names of the services that it may register."
  type        = map(set(string))
  default     = {}
}

variable "carry_on" {
  description = "Whether to deploy what waited under an earlier installation of the same name."
  type        = bool
  default     = false
}
