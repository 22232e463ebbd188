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

variable "hook_security_group_id" {
  description = "The security group under network in cutover.yaml, from which cutover checks new tasks."
  type        = string
}

variable "certificate_arn" {
  description = "The listeners' certificate, valid for every service's hosts."
  type        = string
}

variable "tester_cidr_blocks" {
  description = "Who may reach the test listener."
  type        = list(string)
  default     = ["10.0.0.0/8"]
}
