variable "name" {
  description = "The service's name, as in cutover.yaml."
  type        = string
}

variable "hosts" {
  description = "The host names that lead to it."
  type        = list(string)
}

variable "environment" {
  description = "The container's variables. cutover rolls a change out with the live image."
  type        = map(string)
}

variable "shared" {
  description = "What the services have in common."
  type = object({
    vpc_id                  = string
    subnet_ids              = list(string)
    security_group_id       = string
    cluster_name            = string
    application_name        = string
    execution_role_arn      = string
    codedeploy_role_arn     = string
    production_listener_arn = string
    test_listener_arn       = string
  })
}
