# The services' provider. It waits for every service's guard, so a stale plan is refused before it can
# delete one. Give it the same credentials and default_tags as your own provider.
provider "aws" {
  alias               = "guarded"
  region              = one(distinct(local.guarded[*].region))
  allowed_account_ids = distinct(flatten(local.guarded[*].allowed_account_ids))
}

locals {
  guarded = [module.api.guarded_provider, module.web.guarded_provider]
}
