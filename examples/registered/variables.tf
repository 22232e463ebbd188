variable "service" {
  description = "Names the service and its resources."
  type        = string
  default     = "api"
}

variable "network" {
  description = "The network of the installation that is in this VPC. Null is the default network."
  type        = string
  default     = null
}

variable "vpc_id" {
  description = "The VPC of the load balancer and the tasks."
  type        = string
}

variable "public_subnet_ids" {
  description = "Subnets for the load balancer, in at least two zones."
  type        = list(string)
}

variable "private_subnet_ids" {
  description = "Subnets for the tasks, with a route to ECR."
  type        = list(string)
}

variable "probe_security_group_id" {
  description = "The security group of the probe, from which cutover checks new tasks."
  type        = string
}

variable "certificate_arn" {
  description = "The HTTPS listener's certificate."
  type        = string
}

variable "log_level" {
  description = "The application's LOG_LEVEL. cutover rolls a change out with the live image."
  type        = string
  default     = "info"
}
