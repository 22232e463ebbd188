variable "vpc_id" {
  description = "The VPC of the load balancer and the instances."
  type        = string
}

variable "public_subnet_ids" {
  description = "Subnets for the load balancer, in at least two zones."
  type        = list(string)
}

variable "private_subnet_ids" {
  description = "Subnets for the instances."
  type        = list(string)
}

variable "hook_security_group_id" {
  description = "The security group under network in cutover.yaml, from which cutover checks new instances."
  type        = string
}

variable "certificate_arn" {
  description = "The HTTPS listener's certificate."
  type        = string
}

variable "ami_id" {
  description = "The AMI that the group starts on. cutover deploys the later ones."
  type        = string
}

variable "log_level" {
  description = "The application's LOG_LEVEL. cutover rolls a change out with the live AMI."
  type        = string
  default     = "info"
}
