variable "name" {
  description = "Names the table, and prefixes the functions. Another name is another installation."
  type        = string
  default     = "cutover"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]{2,23}$", var.name))
    error_message = "name must be the installation's name: 3 to 24 letters, digits and -, starting with a letter."
  }
}

variable "network" {
  description = "Where the probe runs for the services that name no network: subnets that reach the tasks, and security groups that the tasks admit. terraform/network adds more."
  type        = object({ subnets = set(string), security_groups = set(string) })
  default     = null
}

variable "notify" {
  description = "Where people are told of releases and alarms: the ARN of a standard SNS topic."
  type        = object({ sns_topic = string })
  default     = null

  validation {
    condition     = var.notify == null || can(regex("^arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:[A-Za-z0-9_-]+$", var.notify.sns_topic))
    error_message = "notify.sns_topic must be the ARN of a standard SNS topic."
  }
}

variable "history_days" {
  description = "How many days an ended release is kept."
  type        = number
  default     = 90
  nullable    = false

  validation {
    condition     = var.history_days >= 1 && var.history_days <= 3650 && floor(var.history_days) == var.history_days
    error_message = "history_days must be a whole number from 1 to 3650."
  }
}

variable "teams" {
  description = "For each team, the names of the services that it may register. A name may end in *. Each team gets a policy."
  type        = map(set(string))
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for names in var.teams : length(names) > 0 && alltrue([for name in names : can(regex("^[A-Za-z0-9_-]{1,64}[*]?$", name))])])
    error_message = "Each team needs at least one service's name, which may end in *, such as payments-*."
  }
}

variable "carry_on" {
  description = "Whether to go on from the installation that left the table, and deploy what waited there or was pushed since. Otherwise installing deploys nothing."
  type        = bool
  default     = false
  nullable    = false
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
