variable "name" {
  description = "The installation's name. In the root module that installs it, pass terraform/install's output of that name."
  type        = string
  default     = "cutover"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]{2,23}$", var.name))
    error_message = "name must be the installation's name: 3 to 24 letters, digits and -, starting with a letter."
  }
}

variable "network" {
  description = "The name by which services choose this network. Left out, it is the network of those that name none."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{0,24}$", var.network))
    error_message = "network must be up to 24 letters, digits, - and _."
  }
}

variable "subnets" {
  description = "Ids of subnets that reach the tasks. They need no way to AWS or the internet."
  type        = set(string)
  nullable    = false

  validation {
    condition     = length(var.subnets) > 0
    error_message = "subnets needs at least one id."
  }
}

variable "security_groups" {
  description = "Ids of the probe's security groups, which the tasks must admit."
  type        = set(string)
  nullable    = false

  validation {
    condition     = length(var.security_groups) > 0
    error_message = "security_groups needs at least one id."
  }
}

variable "functions_dir" {
  description = "The folder that holds the functions' zips. The default is functions/ of the archive or built clone that this module is in."
  type        = string
  default     = null
}

variable "permissions_boundary" {
  description = "The ARN of a permissions boundary for the roles."
  type        = string
  default     = null
}

variable "tags" {
  description = "AWS tags for every resource that takes them."
  type        = map(string)
  default     = {}
  nullable    = false
}
