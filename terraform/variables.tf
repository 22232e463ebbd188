variable "name" {
  description = "The installation's name."
  type        = string
  default     = "cutover"
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z][A-Za-z0-9-]{2,23}$", var.name))
    error_message = "name must be the installation's name: 3 to 24 letters, digits and -, starting with a letter."
  }
}

variable "service" {
  description = "The service's key under services in cutover.yaml."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[A-Za-z0-9_-]{1,64}$", var.service))
    error_message = "service must be a key under services in cutover.yaml: 1 to 64 letters, digits, - and _."
  }
}

variable "deployment_controller" {
  description = "The type of the service's deployment_controller: CODE_DEPLOY, or ECS for rolling updates and ECS's own blue/green, canary and linear strategies."
  type        = string
  default     = "CODE_DEPLOY"
  nullable    = false

  validation {
    condition     = contains(["CODE_DEPLOY", "ECS"], var.deployment_controller)
    error_message = "deployment_controller must be CODE_DEPLOY or ECS."
  }
}

variable "target_group_arns" {
  description = "The two target groups that deployments alternate between; a new service starts on the first. A rolling service has one, and a worker none."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = contains(var.deployment_controller == "ECS" ? [0, 1, 2] : [2], length(var.target_group_arns)) && length(distinct(var.target_group_arns)) == length(var.target_group_arns)
    error_message = "target_group_arns must hold two different target groups. With deployment_controller = \"ECS\" it may hold one or none."
  }

  validation {
    condition     = alltrue([for arn in var.target_group_arns : can(regex("^arn:[^:]+:elasticloadbalancing:.+:targetgroup/", arn))])
    error_message = "target_group_arns must hold ARNs, such as aws_lb_target_group.a.arn."
  }
}

variable "task_definition_arn" {
  description = "The task definition that a new service starts on."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^arn:[^:]+:ecs:.+:task-definition/.+:[0-9]+$", var.task_definition_arn))
    error_message = "task_definition_arn must be an ARN with a revision, such as aws_ecs_task_definition.api.arn."
  }
}

variable "routes" {
  description = "The ARN of every listener and listener rule that uses this module's forwards, and under the ECS controller the service's too, as references to those resources. With them, the guard steps in only for an apply that changes one, and its lease ends with that change. Without them, it takes every apply for such a change, and the lease runs its full length."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for arn in var.routes : can(regex("^arn:[^:]+:elasticloadbalancing:.+:listener(-rule)?/|^arn:[^:]+:ecs:.+:service/", arn))])
    error_message = "routes must hold the ARNs of listeners, listener rules and the ECS service, such as aws_lb_listener.https.arn."
  }

  # The guard lets through any apply that changes none of these.
  validation {
    condition     = var.deployment_controller != "ECS" || length(var.routes) == 0 || anytrue([for arn in var.routes : can(regex("^arn:[^:]+:ecs:", arn))])
    error_message = "Under the ECS controller routes must hold the service too, such as aws_ecs_service.api.arn, or an apply could undo a deployment."
  }
}

variable "service_arn" {
  description = "A reference to the arn of the aws_ecs_service. With it, the guard knows of a plan that replaces a service which CodeDeploy deploys. Other changes to that service stay free."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = var.service_arn == "" || can(regex("^arn:[^:]+:ecs:.+:service/", var.service_arn))
    error_message = "service_arn must be the ECS service's ARN, such as aws_ecs_service.api.arn."
  }
}

variable "guard" {
  description = "Whether to call the guard function, which refreshes the record before a plan reads it and refuses an apply that would fight a deployment."
  type        = bool
  default     = true
  nullable    = false
}

variable "lease_minutes" {
  description = "The longest that an apply which changes the routes keeps cutover from starting a deployment. It must cover the time from the start of the apply to that change."
  type        = number
  default     = 60
  nullable    = false

  validation {
    condition     = var.lease_minutes >= 1 && var.lease_minutes <= 60 && floor(var.lease_minutes) == var.lease_minutes
    error_message = "lease_minutes must be a whole number from 1 to 60."
  }
}

variable "config" {
  description = "Only for terraform/service, which passes the config of a service that may not be registered yet. Leave it out."
  type        = string
  default     = ""
  nullable    = false
}
