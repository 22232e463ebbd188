# The shared load balancer example's two module calls, written as one call with for_each.
module "service" {
  source    = "./service"
  providers = { aws = aws, aws.guarded = aws.guarded }
  for_each  = { api = ["api.example.com"], web = ["www.example.com"] }

  name        = each.key
  hosts       = each.value
  environment = { LOG_LEVEL = "info" }
  shared      = local.shared
}

moved {
  from = module.api
  to   = module.service["api"]
}

moved {
  from = module.web
  to   = module.service["web"]
}
