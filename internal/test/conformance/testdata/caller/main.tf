terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

# Tests add calls of the module, which must inherit this provider. The environment has no region.
provider "aws" {
  region = "us-east-1"
}
