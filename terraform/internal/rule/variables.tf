variable "spec" {
  description = "The rule, as spec.json describes it."
  type        = any
  nullable    = false
}

variable "function_arns" {
  description = "The ARN of each function, by its name."
  type        = map(string)
  nullable    = false
}

variable "queue_arn" {
  description = "The dead-letter queue, which is used if the spec names one."
  type        = string
  default     = null
}

variable "tags" {
  description = "AWS tags."
  type        = map(string)
  nullable    = false
}
