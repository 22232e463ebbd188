variable "name" {
  description = "The installation's name."
  type        = string
  nullable    = false
}

variable "service" {
  description = "The service's name."
  type        = string
  nullable    = false
}

variable "config" {
  description = "The service's config, as an object or as YAML."
  type        = any
  nullable    = false
}
