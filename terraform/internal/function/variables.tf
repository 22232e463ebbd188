variable "spec" {
  description = "The function, as spec.json describes it."
  type        = any
  nullable    = false
}

variable "role_arn" {
  description = "The function's role."
  type        = string
  nullable    = false
}

variable "functions_dir" {
  description = "The folder that holds the zips, or null for the default."
  type        = string
  default     = null
}

variable "environment" {
  description = "Variables beyond those of the spec."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "queue_arn" {
  description = "The dead-letter queue, which is used if the spec names one."
  type        = string
  default     = null
}

variable "network" {
  description = "The subnets and security groups of a probe."
  type        = object({ subnets = set(string), security_groups = set(string) })
  default     = null
}

variable "tags" {
  description = "AWS tags."
  type        = map(string)
  nullable    = false
}
